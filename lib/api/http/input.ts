import type { Context } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import * as z from 'zod';
import { invalid, Refusal } from '../../model/errors.js';
import { isObject } from '../../model/json.js';
import { formatBytes } from '../../model/limits.js';
import { parseJson } from '../json.js';
import { API_LIMITS } from '../limits.js';
import type { Operation } from '../operation.js';
import { takesBody } from '../protocol.js';

export function requestTooLarge(maxSize: number): Refusal {
  return new Refusal('tooLarge', 'RequestTooLarge', `The request is larger than ${formatBytes(maxSize)}.`);
}

/** Reads a request's body, and refuses one that is too large before it has all arrived. */
export async function readBody(c: Context, maxSize: number): Promise<Uint8Array> {
  const onError = (): never => {
    throw requestTooLarge(maxSize);
  };
  const length = c.req.header('content-length');
  // The middleware builds a stream, which costs more than the rest of a small request.
  if (length === undefined) await bodyLimit({ maxSize, onError })(c, async () => {});
  else if (Number(length) > maxSize) onError();
  return new Uint8Array(await c.req.arrayBuffer());
}

function bare(schema: z.core.$ZodType | undefined): z.core.$ZodType | undefined {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodDefault ? bare(schema.unwrap()) : schema;
}

/** In a query, a list is a repeated field, an object is JSON, and all else is one piece of text. */
function fromQuery(field: string, texts: string[], schema: z.core.$ZodType | undefined): unknown {
  if (schema instanceof z.ZodArray) return texts;
  const [text = '', ...others] = texts;
  if (others.length > 0) throw invalid(`${field}: it is given ${texts.length} times`, field);
  return schema instanceof z.ZodRecord || schema instanceof z.ZodObject || schema instanceof z.ZodBoolean
    ? parseJson(text, field)
    : text;
}

async function bodyFields(c: Context): Promise<object> {
  // Ignoring them would carry the request out without an option that the caller meant.
  const [stray] = Object.keys(c.req.queries());
  if (stray !== undefined) throw invalid(`${stray}: send it in the JSON body, not in the query`, stray);
  const body = await readBody(c, API_LIMITS.requestBytes);
  const fields = body.length === 0 ? {} : parseJson(body, 'The body');
  if (!isObject(fields)) throw invalid('The body must be a JSON object.');
  return fields;
}

function queryFields(c: Context, { shape }: z.ZodObject): object {
  const given = Object.entries(c.req.queries());
  if (given.length === 0 && Number(c.req.header('content-length')) > 0)
    throw invalid(`A ${c.req.method} takes its fields in the query, not in a body.`);
  return Object.fromEntries(given.map(([field, texts]) => [field, fromQuery(field, texts, bare(shape[field]))]));
}

/** The operation's input, gathered from the path and the query or body, and not yet checked. */
export async function readInput(c: Context, { method, input }: Operation): Promise<object> {
  const fields: object = takesBody(method) ? await bodyFields(c) : queryFields(c, input);
  const inPath = c.req.param();
  for (const [field, value] of Object.entries(fields)) {
    if (Object.hasOwn(inPath, field) && inPath[field] !== value)
      throw invalid(`${field}: it differs from the one in the path`, field);
  }
  return { ...fields, ...inPath };
}
