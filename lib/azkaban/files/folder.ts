import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { messageOf } from '../../model/errors.js';
import type { Files } from '../../sandbox/bundles.js';
import { FileList, refuseFile, Unreadable } from './file-list.js';

const NOT_PROJECT_FILES = ['.git', '.hg', '.svn', '.millrace'];

/** Whatever it is called, Millrace's data must not be packed into the project that it runs. */
const isDataFolder = (folder: string): boolean => existsSync(join(folder, 'millrace.db'));

export function readFolder(path: string): Files {
  const root = realpathSync(path);
  const list = new FileList();
  const walk = (folder: string): void => {
    for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
      const name = folder + entry.name;
      const full = join(root, name);
      if (NOT_PROJECT_FILES.includes(entry.name)) continue;
      if (entry.isDirectory()) {
        if (isDataFolder(full)) continue;
        list.addFolder(name);
        walk(`${name}/`);
        continue;
      }
      const stats = statSync(full, { throwIfNoEntry: false });
      if (entry.isSymbolicLink() && !(stats?.isFile() && realpathSync(full).startsWith(root + sep)))
        refuseFile(name, 'It is a link to something other than a file of the project. Put a copy in its place.');
      if (stats?.isFile()) list.addFile(name, stats.size, () => readFileSync(full));
    }
  };
  try {
    walk('');
    return list.read();
  } catch (error) {
    if (error instanceof Unreadable) throw error;
    return refuseFile(undefined, `The folder cannot be read: ${messageOf(error)}`);
  }
}
