import { readFileSync, statSync } from 'node:fs';
import { readFolder } from '../azkaban/files/folder.js';
import { readProject } from '../azkaban/files/project.js';
import { checkZipSize, readZip } from '../azkaban/files/zip.js';
import type { Files } from '../sandbox/bundles.js';
import { type LoadedProject, zipBundle } from './load.js';

export async function loadAzkabanFiles(name: string, read: () => Files | Promise<Files>): Promise<LoadedProject> {
  const { flows, files, problems } = await readProject(read);
  const usable = problems.every(({ severity }) => severity !== 'error');
  return { name, manifest: { flows: usable ? flows : [] }, bundle: zipBundle(usable ? files : {}), problems };
}

/** Loads a folder or a zip. The paths in its problems are relative to it. */
export function loadAzkaban(name: string, path: string): Promise<LoadedProject> {
  return loadAzkabanFiles(name, () => {
    const stats = statSync(path);
    if (stats.isDirectory()) return readFolder(path);
    checkZipSize(stats.size);
    return readZip(readFileSync(path));
  });
}
