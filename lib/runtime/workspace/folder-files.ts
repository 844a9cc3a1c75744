import { constants } from 'node:fs';
import { lstat, open, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { WorkspaceFile } from '../../ports/index.js';
import { unlessGone } from '../../sdk/io/disk.js';

async function* read(path: string): AsyncGenerator<Uint8Array> {
  yield* (await open(path, constants.O_RDONLY | constants.O_NOFOLLOW)).createReadStream();
}

/** The plain files below a folder. A link is never followed, since it may lead out of the folder. */
export async function filesIn(root: string, below = ''): Promise<WorkspaceFile[]> {
  const names = (await readdir(join(root, below)).catch(unlessGone)) ?? [];
  const found = await Promise.all(
    names.map(async (name): Promise<WorkspaceFile[]> => {
      const path = below + name;
      const stats = await lstat(join(root, path)).catch(unlessGone);
      if (stats?.isDirectory()) return filesIn(root, `${path}/`);
      if (!stats?.isFile()) return [];
      return [{ path, bytes: stats.size, modified: stats.mtimeMs, read: () => read(join(root, path)) }];
    }),
  );
  return found.flat();
}
