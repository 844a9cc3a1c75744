import type { MiddlewareHandler } from 'hono';
import type { BlobLinks } from '../../ports/blobs.js';
import type { Services } from '../../runtime/services.js';

/** Lambda answers with 6 MiB at most, headers included. */
const LARGEST_BODY = 5.5 * 1024 * 1024;

/** The body travels inside JSON: bytes in base64, and text with each quote, backslash and control character escaped. */
function fitsLambda(content: Buffer, isEncoded: boolean): boolean {
  if ((content.length * 4) / 3 > LARGEST_BODY) return false;
  if (isEncoded || content.length * 6 < LARGEST_BODY) return true;
  return Buffer.byteLength(JSON.stringify(content.toString())) <= LARGEST_BODY;
}

/** Puts what a GET has to say in the blob store if it is too much for Lambda, and sends the client there. */
export function linkLargeAnswers({ blobs, newId }: Services, links: BlobLinks): MiddlewareHandler {
  return async (c, next) => {
    await next();
    if (c.req.method !== 'GET' || c.res.status !== 200) return;
    const { headers } = c.res;
    const content = Buffer.from(await c.res.clone().arrayBuffer());
    if (fitsLambda(content, headers.has('Content-Encoding'))) return;
    const key = `#transfers/downloads/${newId()}`;
    await blobs.put(key, content);
    const location = await links.download(key, {
      type: headers.get('Content-Type') ?? 'application/octet-stream',
      disposition: headers.get('Content-Disposition') ?? 'attachment',
    });
    c.res = new Response(null, { status: 303, headers: { Location: location } });
    c.res.headers.delete('Content-Disposition');
  };
}
