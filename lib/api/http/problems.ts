import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { API_LIMITS } from '../limits.js';
import { type ProblemView, STATUS_OF_REFUSAL } from '../protocol.js';

export function answerProblem(c: Context, body: ProblemView): Response {
  if (body.status === STATUS_OF_REFUSAL.unauthenticated) c.header('WWW-Authenticate', 'Bearer');
  if (body.status === STATUS_OF_REFUSAL.tooMany)
    c.header('Retry-After', String(API_LIMITS.failedSignInWindowMs / 1000));
  return c.body(JSON.stringify(body), body.status as ContentfulStatusCode, {
    'Content-Type': 'application/problem+json',
  });
}
