import { randomUUID } from 'node:crypto';
import { constants, existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, readFile, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import pMap from 'p-map';
import type { JobNode } from '../model/graph.js';
import type { RunRecord } from '../model/records.js';
import type { BundleFolders } from './bundles.js';

const FILES_AT_ONCE = 16;

/** An Azkaban job's workspace starts with the project's files. Any other starts empty. */
export function needsProjectFiles({ spec }: JobNode): boolean {
  return spec.kind === 'azkaban' && spec.type !== 'noop';
}

async function filesIn(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => relative(folder, join(entry.parentPath, entry.name)));
}

export async function copyInto(folder: string, source: string, files: readonly string[]): Promise<void> {
  for (const parent of new Set(['.', ...files.map(dirname)])) await mkdir(join(folder, parent), { recursive: true });
  await pMap(files, (file) => copyFile(join(source, file), join(folder, file), constants.COPYFILE_FICLONE), {
    concurrency: FILES_AT_ONCE,
  });
}

/** Fills an absent or empty folder with the project's files, all at once. One that has files already is left alone. */
export async function seedWorkspace(
  bundles: BundleFolders,
  run: RunRecord,
  node: JobNode,
  folder: string,
): Promise<void> {
  if (!needsProjectFiles(node)) return;
  const source = await bundles.folderOf(`${run.project}/${run.bundle}`);
  const draft = `${folder}-${randomUUID()}`;
  try {
    await copyInto(draft, source, await filesIn(source));
    await rename(draft, folder);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    if (!['ENOTEMPTY', 'EEXIST'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}

async function isSameFile(one: string, other: string): Promise<boolean> {
  const [a, b] = await Promise.all([stat(one), stat(other)]);
  return b.isFile() && a.size === b.size && (await readFile(one)).equals(await readFile(other));
}

/** The files of `source` that are still the same in `folder`, and that no link leads to. */
export async function untouchedFiles(source: string, folder: string): Promise<string[]> {
  const root = await realpath(folder);
  const ifUntouched = async (file: string): Promise<string[]> => {
    const copy = join(root, file);
    return (await realpath(copy).catch(() => '')) === copy && (await isSameFile(join(source, file), copy))
      ? [file]
      : [];
  };
  return (await pMap(await filesIn(source), ifUntouched, { concurrency: FILES_AT_ONCE })).flat();
}

/** Brings a workspace that was seeded from the bundle `before` up to the run's own. The jobs' files stay. */
export async function reseedWorkspace(
  bundles: BundleFolders,
  run: RunRecord,
  before: string,
  folder: string,
): Promise<void> {
  const old = await bundles.folderOf(`${run.project}/${before}`);
  const source = await bundles.folderOf(`${run.project}/${run.bundle}`);
  const oldFiles = new Set(await filesIn(old));
  const changed: string[] = [];
  for (const file of await filesIn(source)) {
    const same = oldFiles.has(file) && (await isSameFile(join(old, file), join(source, file)));
    if (!same) changed.push(file);
  }
  for (const file of oldFiles) if (!existsSync(join(source, file))) await rm(join(folder, file), { force: true });
  await copyInto(folder, source, changed);
}
