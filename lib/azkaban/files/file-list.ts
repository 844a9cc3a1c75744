import { posix } from 'node:path';
import { type Problem, problemAt } from '../../model/errors.js';
import { formatBytes, LIMITS } from '../../model/limits.js';
import type { Files } from '../../sandbox/bundles.js';
import { AZKABAN_LIMITS } from '../limits.js';

/** A zip or folder that is refused as a whole. */
export class Unreadable extends Error {
  constructor(readonly problem: Problem) {
    super(problem.message);
  }
}

export function refuseFile(file: string | undefined, message: string): never {
  throw new Unreadable(problemAt({ file }, message));
}

const DESKTOP_LITTER = /(^|\/)(__MACOSX(\/|$)|(\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*)$)/;

/** A bundle holds only files, and a job may count on an empty folder. */
const PLACEHOLDER = '.keep';

function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** The files of a zip or a folder, held to the same rules and limits before any is read. */
export class FileList {
  private readonly readers = new Map<string, () => Uint8Array>();
  private readonly folders = new Set<string>();
  private bytes = 0;

  expect(entries: number): void {
    if (entries > AZKABAN_LIMITS.files)
      refuseFile(
        undefined,
        `The project holds more than ${AZKABAN_LIMITS.files} files and folders, which is the limit.`,
      );
  }

  addFolder(name: string): void {
    const path = this.pathOf(name);
    if (path) this.folders.add(path);
  }

  addFile(name: string, size: number, read: () => Uint8Array): void {
    const path = this.pathOf(name);
    if (!path) return;
    if (this.readers.has(path)) refuseFile(name, 'There are two files of this name.');
    this.bytes += size;
    if (this.bytes > LIMITS.unpackedBytes)
      refuseFile(
        undefined,
        `The project's files come to more than ${formatBytes(LIMITS.unpackedBytes)}, which is the limit.`,
      );
    this.readers.set(path, read);
  }

  read(): Files {
    const filled = new Set([...this.readers.keys(), ...this.folders].flatMap(foldersAbove));
    for (const path of this.readers.keys())
      if (filled.has(path) || this.folders.has(path)) refuseFile(path, 'It is both a file and a folder.');
    const empty = [...this.folders].filter((folder) => !filled.has(folder));
    return Object.fromEntries([
      ...[...this.readers].map(([path, read]) => [path, read()]),
      ...empty.map((folder) => [`${folder}/${PLACEHOLDER}`, new Uint8Array()]),
    ]);
  }

  /** macOS stores names decomposed, while people type them composed. */
  private pathOf(name: string): string | undefined {
    this.expect(this.readers.size + this.folders.size + 1);
    const parts = name.split('/');
    if (/^(\/|[A-Za-z]:\/)/.test(name) || parts.includes('..') || name.includes('\0'))
      refuseFile(undefined, `The entry ${JSON.stringify(name)} lies outside the project's folder.`);
    if (parts.length > AZKABAN_LIMITS.folderDepth + 1)
      refuseFile(name, `It is more than ${AZKABAN_LIMITS.folderDepth} folders deep, which is the limit.`);
    if (parts.some((part) => Buffer.byteLength(part) > AZKABAN_LIMITS.fileNameBytes))
      refuseFile(name, `Its name is longer than ${AZKABAN_LIMITS.fileNameBytes} bytes, which is the limit.`);
    const path = posix.normalize(name.normalize('NFC')).replace(/\/$/, '');
    return path === '.' || DESKTOP_LITTER.test(path) ? undefined : path;
  }
}
