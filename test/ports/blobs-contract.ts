import { expect, test } from 'vitest';
import type { Blobs } from '../../lib/ports/blobs.js';

/** What every adapter of the blob store must do. `open` gives an empty one. */
export function blobsContract(open: () => Blobs | Promise<Blobs>) {
  test('bytes and text come back as they were put', async () => {
    const blobs = await open();
    const bytes = Uint8Array.from({ length: 300_000 }, (_, at) => at % 256);
    await Promise.all([blobs.put('p/bytes', bytes), blobs.put('p/text', '정산 😀'), blobs.put('p/empty', '')]);
    expect(Buffer.compare(await blobs.get('p/bytes'), bytes)).toBe(0);
    expect((await blobs.get('p/text')).toString()).toBe('정산 😀');
    expect(await blobs.get('p/empty')).toHaveLength(0);
  });

  test('a key is not found by a part of it', async () => {
    const blobs = await open();
    await blobs.put('p/abc', 'x');
    expect([await blobs.has('p/abc'), await blobs.has('p/ab'), await blobs.get('p/ab')]).toEqual([
      true,
      false,
      undefined,
    ]);
  });

  test('deleting a folder spares those whose names begin alike', async () => {
    const blobs = await open();
    const keys = ['p/a/1', 'p/a/deep/2', 'p/ab/3'];
    for (const key of keys) await blobs.put(key, key);
    await blobs.deleteFolder('p/a');
    await blobs.deleteFolder('p/none');
    expect(await Promise.all(keys.map((key) => blobs.has(key)))).toEqual([false, false, true]);
  });
}
