import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Context } from 'hono';
import type { Services } from '../../runtime/services.js';
import type { Download } from '../download.js';

/** Lambda answers with 6 MB at most, and that may be in base64. */
const LARGEST_DIRECT_ANSWER = 3 * 1024 * 1024;

/** RFC 6266: the name is users' text, and must not end the header or its quotes. */
function attachment(name: string): string {
  const safe = name.replace(/[\p{Cc}\p{Cs}/\\]/gu, '_');
  const encoded = encodeURIComponent(safe).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return `attachment; filename="${safe.replace(/[^\w. -]/g, '_')}"; filename*=UTF-8''${encoded}`;
}

async function* bytesOf(body: Download['body']): AsyncGenerator<Uint8Array> {
  for await (const part of body) yield typeof part === 'string' ? Buffer.from(part) : part;
}

export async function answerFile(c: Context, { blobs, newId }: Services, file: Download): Promise<Response> {
  const disposition = attachment(file.name);
  const headers = { 'Content-Type': file.type, 'Content-Disposition': disposition };
  if (!blobs.links) return c.body(Readable.toWeb(Readable.from(bytesOf(file.body))) as ReadableStream, 200, headers);
  const content = await buffer(bytesOf(file.body));
  if (content.length <= LARGEST_DIRECT_ANSWER) return c.body(new Uint8Array(content), 200, headers);
  const key = `#transfers/downloads/${newId()}`;
  await blobs.put(key, content);
  return c.redirect(await blobs.links.download(key, { type: file.type, disposition }), 303);
}
