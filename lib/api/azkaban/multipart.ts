import type { Context } from 'hono';
import { invalid } from '../../model/errors.js';
import { requestTooLarge } from '../http/input.js';
import { API_LIMITS } from '../limits.js';

function parse(body: Uint8Array, type: string): Promise<FormData> {
  return new Response(body as Uint8Array<ArrayBuffer>, { headers: { 'content-type': type } }).formData().catch(() => {
    throw invalid('The body is not the multipart form that its Content-Type names.');
  });
}

/** The parts that lie whole within the start of a form. */
async function firstParts(start: Buffer, type: string): Promise<FormData> {
  const delimiter = `\r\n--${/boundary="?([^";]+)/i.exec(type)?.[1]}`;
  const end = start.lastIndexOf(delimiter);
  return end < 0
    ? new FormData()
    : parse(Buffer.concat([start.subarray(0, end), Buffer.from(`${delimiter}--\r\n`)]), type);
}

/**
 * The session may be one of the form's parts. So the size of an ordinary request is read on trust, and the rest only
 * if `admit` does not throw for the parts so far.
 */
export async function readForm(
  c: Context,
  maxBytes: number,
  admit: (start: FormData) => Promise<void>,
): Promise<FormData> {
  if (Number(c.req.header('content-length')) > maxBytes) throw requestTooLarge(maxBytes);
  const type = c.req.header('content-type') as string;
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  let admitted = false;
  // Cancelling the stream would close the connection before the refusal is sent.
  for await (const chunk of c.req.raw.body?.values({ preventCancel: true }) ?? []) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > maxBytes) throw requestTooLarge(maxBytes);
    if (admitted || bytes <= API_LIMITS.requestBytes) continue;
    await admit(await firstParts(Buffer.concat(chunks, API_LIMITS.requestBytes), type));
    admitted = true;
  }
  return parse(Buffer.concat(chunks), type);
}
