import * as z from 'zod';
import type { Failure } from '../../model/errors.js';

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
