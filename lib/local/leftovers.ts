import { readdir, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { glob } from 'tinyglobby';
import type { Ports } from '../ports/index.js';
import { BLOB_DRAFTS } from '../ports/local/file-blobs.js';
import { bundleKey } from '../store/projects.js';

/** A process makes its file before it locks it, and a draft is written for a while before it is renamed. */
const LOCKED_WITHIN_MS = 60_000;
const DRAFT_MS = 60 * 60_000;

const UUID = '????????-????-????-????-????????????';
const DRAFTS = [`blobs/${BLOB_DRAFTS}/*`, 'cache/*/*-*', `workspaces/*/*-${UUID}`];

async function olderThan(data: string, patterns: string[], ms: number): Promise<string[]> {
  const paths = await glob(patterns, {
    cwd: data,
    absolute: true,
    onlyFiles: false,
    expandDirectories: false,
    dot: true,
  });
  const stats = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
  return paths.filter((_, at) => (stats[at]?.mtimeMs ?? Date.now()) < Date.now() - ms);
}

const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true });

/** Removes what dead processes left in a data folder. */
export async function removeLeftovers({ presence }: Ports, data: string): Promise<void> {
  // Asking removes the file of a process that is dead.
  for (const file of await olderThan(data, ['processes/*'], LOCKED_WITHIN_MS)) presence.isDead(basename(file));
  for (const draft of await olderThan(data, DRAFTS, DRAFT_MS)) await remove(draft);
}

/** A process remembers what it has unpacked, so this is for one that has run nothing yet and is alone. */
export async function removeUnpacked({ blobs }: Ports, data: string): Promise<void> {
  if ((await readdir(join(data, 'processes'))).length > 1) return;
  for (const bundle of await glob('*/*', {
    cwd: join(data, 'cache'),
    onlyDirectories: true,
    expandDirectories: false,
  })) {
    const [project, digest] = bundle.split('/') as [string, string];
    if (!(await blobs.has(bundleKey(project, digest)))) await remove(join(data, 'cache', bundle));
  }
}
