import { randomUUID } from 'node:crypto';
import { invalid, notFound } from '../model/errors.js';
import type { Key } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { type Expiring, putExpiring } from '../store/expiring.js';

const KEPT_MS = 60 * 60 * 1000;

function uploadKey(id: string): Key {
  return { pk: '#uploads', sk: id };
}

function folderOf(id: string): string {
  return `#transfers/uploads/${id}`;
}

export function uploadBlob(id: string): string {
  return `${folderOf(id)}/content`;
}

/** Makes room for a file of this size. `link` is where to put it, if not through the API. */
export async function openUpload(
  { store, blobs, clock }: Services,
  bytes: number,
): Promise<{ id: string; until: number; link: string | undefined }> {
  const id = randomUUID();
  const until = clock.now() + KEPT_MS;
  await store.write([putExpiring(uploadKey(id), { until, folder: folderOf(id), value: bytes })]);
  return { id, until, link: await blobs.links?.upload(uploadBlob(id), bytes) };
}

export async function announcedBytes({ store, clock }: Services, id: string): Promise<number> {
  const item = /^[0-9a-f-]{36}$/.test(id) ? await store.get<Expiring<number>>(uploadKey(id)) : undefined;
  if (!item || item.data.until <= clock.now()) throw notFound('There is no such upload. One is kept for an hour.');
  return item.data.value;
}

export function checkLength(content: Uint8Array, announced: number): void {
  if (content.length !== announced)
    throw invalid(`The upload has ${content.length} bytes, but ${announced} were announced.`);
}

export async function readUpload(services: Services, id: string): Promise<Buffer> {
  const announced = await announcedBytes(services, id);
  const content = await services.blobs.get(uploadBlob(id));
  if (!content) throw invalid(`Nothing has been sent to upload ${id} yet.`);
  checkLength(content, announced);
  return content;
}
