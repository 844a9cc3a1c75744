import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { syncFolder } from '../../sdk/io/disk.js';
import type { Blobs } from '../blobs.js';

/** Drafts lie together, where those of a process that died are easy to find. */
export const BLOB_DRAFTS = '#drafts';

export class FileBlobs implements Blobs {
  /** A file costs two syncs of its own, where a record shares one. */
  readonly worthFromBytes = 128 * 1024;

  constructor(private readonly root: string) {}

  async put(key: string, content: Uint8Array | string): Promise<void> {
    const path = join(this.root, key);
    const firstCreated = await mkdir(dirname(path), { recursive: true });
    const draft = join(this.root, BLOB_DRAFTS, randomUUID());
    await mkdir(dirname(draft), { recursive: true });
    try {
      await writeFile(draft, content, { flush: true });
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
    const top = dirname(firstCreated ?? path);
    for (let folder = dirname(path); folder.length >= top.length; folder = dirname(folder)) await syncFolder(folder);
  }

  async get(key: string): Promise<Buffer | undefined> {
    try {
      return await readFile(join(this.root, key));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      throw error;
    }
  }

  async has(key: string): Promise<boolean> {
    return existsSync(join(this.root, key));
  }

  async delete(key: string): Promise<void> {
    await rm(join(this.root, key), { force: true });
  }

  async deleteFolder(folder: string): Promise<void> {
    await rm(join(this.root, folder), { recursive: true, force: true });
  }
}
