import { constants } from 'node:fs';
import { copyFile, type FileHandle, mkdir, open, realpath, rename, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Json } from '../../model/json.js';
import { fileError } from './address.js';
import { beginsWith, type Prefix, syncFolder, writeAt } from './disk.js';
import { outputChanged, type Sink } from './sink.js';

const BUFFER_BYTES = 1024 * 1024;

/**
 * Each opening puts a new file in the old one's place. A worker that froze and lost its lease may thaw with the old
 * one still open, and what it writes then reaches nobody.
 */
async function takeOver(path: string, saved: Prefix | undefined): Promise<FileHandle> {
  const old = await stat(path).catch(() => undefined);
  if (old && !old.isFile()) throw fileError('BadAddress', `${path} is not a plain file, so it cannot be written.`);
  if (saved && !old)
    throw outputChanged(path, 'is gone (between machines, only a file in ctx.workspace or at s3:// lasts)');
  await mkdir(dirname(path), { recursive: true });
  const draft = join(dirname(path), `.${basename(path).slice(-60)}.${crc32(path).toString(36)}.millrace`);
  await rm(draft, { force: true });
  if (saved) await copyFile(path, draft, constants.COPYFILE_FICLONE);
  const file = await open(draft, saved ? 'r+' : 'wx', old?.mode);
  try {
    if (saved && !(await beginsWith(file, saved))) throw outputChanged(path, 'no longer holds what was written to it');
    await file.truncate(saved?.bytes ?? 0);
    await file.datasync();
    await rename(draft, path);
    await syncFolder(dirname(path));
    return file;
  } catch (error) {
    await file.close();
    await rm(draft, { force: true });
    throw error;
  }
}

export async function openFileSink(location: string, position: Json | undefined): Promise<Sink> {
  const path = await realpath(location).catch(() => location);
  const saved = position as Prefix | undefined;
  const file = await takeOver(path, saved);
  let { bytes, crc } = saved ?? { bytes: 0, crc: 0 };
  const held: Buffer[] = [];
  let heldBytes = 0;
  let writing: Promise<void> | undefined;
  /** The write goes on beside the step's work. The next flush or sync hears how it ended. */
  const flush = async (): Promise<void> => {
    await writing;
    const more = Buffer.concat(held.splice(0));
    heldBytes = 0;
    writing = writeAt(file, more, bytes);
    writing.catch(() => {});
    bytes += more.length;
    crc = crc32(more, crc);
  };
  return {
    async append(more) {
      held.push(more);
      heldBytes += more.length;
      if (heldBytes >= BUFFER_BYTES) await flush();
    },
    async sync() {
      await flush();
      await writing;
      await file.datasync();
      return { bytes, crc };
    },
    async finish() {
      const [ours, there] = await Promise.all([file.stat(), stat(path).catch(() => undefined)]);
      if (there?.ino !== ours.ino || there.size !== bytes)
        throw outputChanged(path, 'was changed by something else while it was being written');
    },
    close: () => file.close(),
  };
}
