import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Context } from 'hono';
import type { Services } from '../../runtime/services.js';
import type { Download } from '../download.js';

/** RFC 6266: the name is users' text, and must not end the header or its quotes. */
function attachment(name: string): string {
  const safe = name.replace(/[\p{Cc}\p{Cs}/\\]/gu, '_');
  const encoded = encodeURIComponent(safe).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
  return `attachment; filename="${safe.replace(/[^\w. -]/g, '_')}"; filename*=UTF-8''${encoded}`;
}

async function* bytesOf(body: Download['body']): AsyncGenerator<Uint8Array> {
  for await (const part of body) yield typeof part === 'string' ? Buffer.from(part) : part;
}

export async function answerFile(c: Context, { blobs }: Services, file: Download): Promise<Response> {
  const headers = { 'Content-Type': file.type, 'Content-Disposition': attachment(file.name) };
  if (!blobs.links) return c.body(Readable.toWeb(Readable.from(bytesOf(file.body))) as ReadableStream, 200, headers);
  // Lambda takes an answer whole, and a failure to read the file must still become a problem.
  return c.body(new Uint8Array(await buffer(bytesOf(file.body))), 200, headers);
}
