import { randomBytes } from 'node:crypto';
import { open } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import pMap from 'p-map';
import type { Blobs } from '../../ports/blobs.js';
import { beginsWith, type Prefix, writeAt } from '../../sdk/io/disk.js';
import { readBlob } from '../../store/payloads.js';
import type { Piece } from './changes.js';

/* Files travel packed end to end in blobs of one size: small files share a request, and a large one needs little memory. */

const PACK_BYTES = 16 * 1024 * 1024;
const PACKS_AT_ONCE = 4;

export type Content = Prefix & { pieces: Piece[] };

const EMPTY: Content = { bytes: 0, crc: 0, pieces: [] };

export class PackWriter {
  private pack: { name: string; bytes: Buffer; used: number } | undefined;

  constructor(
    private readonly blobs: Blobs,
    private readonly folder: string,
  ) {}

  /** Of a file that has only grown since `before`, it packs the new end alone. */
  async add(path: string, before = EMPTY): Promise<Content> {
    const file = await open(path);
    try {
      const content = structuredClone((await beginsWith(file, before)) ? before : EMPTY);
      for (;;) {
        this.pack ??= { name: randomBytes(12).toString('hex'), bytes: Buffer.allocUnsafe(PACK_BYTES), used: 0 };
        const { pack } = this;
        const { bytesRead } = await file.read(pack.bytes, pack.used, PACK_BYTES - pack.used, content.bytes);
        if (bytesRead === 0) return content;
        content.pieces.push([pack.name, pack.used, bytesRead]);
        content.crc = crc32(pack.bytes.subarray(pack.used, pack.used + bytesRead), content.crc);
        content.bytes += bytesRead;
        pack.used += bytesRead;
        if (pack.used === PACK_BYTES) await this.flush();
      }
    } finally {
      await file.close();
    }
  }

  async flush(): Promise<void> {
    const { pack } = this;
    this.pack = undefined;
    if (pack?.used) await this.blobs.put(`${this.folder}/${pack.name}`, pack.bytes.subarray(0, pack.used));
  }
}

/** Fills files that exist and are empty. Each pack is fetched once. */
export async function unpack(blobs: Blobs, folder: string, files: [path: string, pieces: Piece[]][]): Promise<void> {
  const wanted = new Map<string, { path: string; position: number; piece: Piece }[]>();
  for (const [path, pieces] of files) {
    let position = 0;
    for (const piece of pieces) {
      const places = wanted.get(piece[0]) ?? [];
      places.push({ path, position, piece });
      wanted.set(piece[0], places);
      position += piece[2];
    }
  }
  await pMap(
    wanted,
    async ([name, places]) => {
      const bytes = await readBlob(blobs, `${folder}/${name}`);
      for (const { path, position, piece } of places) {
        const file = await open(path, 'r+');
        const [, offset, length] = piece;
        await writeAt(file, bytes.subarray(offset, offset + length), position).finally(() => file.close());
      }
    },
    { concurrency: PACKS_AT_ONCE },
  );
}
