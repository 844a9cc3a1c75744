import * as z from 'zod';
import type { Failure } from '../../model/errors.js';
import type { Decision } from '../../model/records.js';

/* In every view, times are ISO 8601 with milliseconds and what is not set is null. */

export const time = z.iso.datetime();

export function isoTime(at: number): string;
export function isoTime(at: number | undefined): string | null;
export function isoTime(at: number | undefined): string | null {
  return at === undefined ? null : new Date(at).toISOString();
}

export const errorView = z.object({ code: z.string(), message: z.string(), stack: z.string().optional() });

export function viewError(failure: Failure | undefined): z.infer<typeof errorView> | null {
  if (!failure) return null;
  const { code, message, stack } = failure;
  return stack === undefined ? { code, message } : { code, message, stack };
}

export const decisionView = z.object({ by: z.string(), at: time, reason: z.string().nullable() });

export function viewDecision(decision: Decision | undefined): z.infer<typeof decisionView> | null {
  return decision ? { by: decision.by, at: isoTime(decision.at), reason: decision.reason ?? null } : null;
}
