import * as z from 'zod';
import { invalid, type RefusalKind } from '../model/errors.js';
import { API_LIMITS } from './limits.js';

/* What the HTTP API and its clients agree on. */

export const API_ROOT = '/api/v1';

export const STATUS_OF_REFUSAL = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  notFound: 404,
  conflict: 409,
  tooLarge: 413,
  tooMany: 429,
} as const satisfies Record<RefusalKind, number>;

export const problemItem = z.object({
  severity: z.enum(['error', 'warning']),
  file: z.string().optional(),
  line: z.int().optional(),
  field: z.string().optional(),
  message: z.string(),
});

/** RFC 9457. */
export const problemView = z.object({
  title: z.string(),
  status: z.int(),
  code: z.string().describe('Names the cause, for programs'),
  detail: z.string(),
  problems: z.array(problemItem).optional().describe('Everything that is wrong with the input'),
  run: z.string().optional().describe('The run that stands in the way'),
});

export type ProblemView = z.infer<typeof problemView>;

export function pathFields(path: string): string[] {
  return [...path.matchAll(/\{(\w+)\}/g)].map(([, field]) => field as string);
}

export function takesBody(method: string): boolean {
  return method === 'post' || method === 'put';
}

/** Only what a header carries unchanged, so that a key means the same locally and on a server. */
export function checkKey(key: string): string {
  const most = API_LIMITS.idempotencyKeyLength;
  if (key.length <= most && /^[ -~]+$/.test(key) && key === key.trim()) return key;
  throw invalid(`An idempotency key must be 1 to ${most} ASCII characters, with no space at either end.`);
}
