import { sha256 } from '../model/ids.js';
import type { Payload } from '../model/records.js';
import type { Blobs } from '../ports/blobs.js';

/** Keeps text where it costs least. A blob is named by its content, so a late worker can overwrite nothing. */
export async function savePayload(blobs: Blobs, folder: string, text: string): Promise<Payload> {
  const worth = blobs.worthFromBytes;
  const bytes = Buffer.byteLength(text);
  // Inside a record the text is escaped once more, which can make it six times as long.
  if (bytes < worth / 6 || (bytes < worth && Buffer.byteLength(JSON.stringify(text)) < worth)) return text;
  const blob = `${folder}/${sha256(text)}`;
  await blobs.put(blob, text);
  return { blob, bytes };
}

export async function readBlob(blobs: Blobs, key: string): Promise<Buffer> {
  const content = await blobs.get(key);
  if (!content) throw new Error(`The stored file ${key} is missing`);
  return content;
}

export async function loadPayload(blobs: Blobs, payload: Payload): Promise<string>;
export async function loadPayload(blobs: Blobs, payload: Payload | undefined): Promise<string | undefined>;
export async function loadPayload(blobs: Blobs, payload: Payload | undefined): Promise<string | undefined> {
  return typeof payload === 'object' ? (await readBlob(blobs, payload.blob)).toString() : payload;
}
