import { open, stat } from 'node:fs/promises';
import { JobError } from '../../model/errors.js';
import { fileError, nameOf, schemeOf } from './address.js';

export const BLOCK_BYTES = 64 * 1024;

export interface ByteSource {
  /** Set where the store itself vouches that the same version means the same bytes. Only then may `from` be above 0. */
  version?: string | undefined;
  read(from: number): AsyncIterable<Uint8Array>;
}

/** Not permanent: a file that is late may be there for a retry. */
export function missingFile(location: string): JobError {
  return new JobError('FileNotFound', `There is no file ${nameOf(location)}.`);
}

async function openFile(path: string): Promise<ByteSource> {
  const found = await stat(path).catch((error) => {
    throw error.code === 'ENOENT' || error.code === 'ENOTDIR' ? missingFile(path) : error;
  });
  if (found.isDirectory()) throw fileError('BadAddress', `${path} is a folder, not a file.`);
  return {
    async *read() {
      const file = await open(path);
      try {
        yield* file.createReadStream({ highWaterMark: 16 * BLOCK_BYTES, autoClose: false });
      } finally {
        await file.close();
      }
    },
  };
}

function openUrl(url: string): ByteSource {
  return {
    async *read() {
      const response = await fetch(url);
      if (response.status === 200) return yield* response.body ?? [];
      await response.body?.cancel();
      if (response.status === 404) throw missingFile(url);
      throw new JobError('DownloadFailed', `${nameOf(url)} answered with status ${response.status}.`);
    },
  };
}

export async function openBytes(location: string): Promise<ByteSource> {
  const scheme = schemeOf(location);
  if (scheme === 's3') return (await import('./s3.js')).openObject(location);
  return scheme === 'http' ? openUrl(location) : openFile(location);
}
