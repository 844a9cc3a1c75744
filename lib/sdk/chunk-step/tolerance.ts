import { CHUNK_LIMITS, type SkipPhase } from '../../model/chunks.js';
import { failureOf, JobError } from '../../model/errors.js';
import type { ErrorPattern } from '../chunks.js';
import { BadRecord } from '../io/reader.js';
import type { Entry } from './entry.js';
import { textOf } from './input.js';
import type { StepOptions } from './progress.js';

/** Faults of the step or its files, which no item is to blame for. */
const NEVER_SKIPPED = new Set(['BadStep', 'BadAddress', 'BadOption', 'BadWriter', 'InputChanged', 'OutputChanged']);

const DEEPEST_CAUSE = 10;

function matches(error: unknown, patterns: readonly ErrorPattern[], depth = 0): boolean {
  const { code, name, cause } = Object(error) as Record<string, unknown>;
  const fits = (pattern: ErrorPattern): boolean =>
    typeof pattern === 'string' ? pattern === code || pattern === name : error instanceof pattern;
  return patterns.some(fits) || (cause !== undefined && depth < DEEPEST_CAUSE && matches(cause, patterns, depth + 1));
}

/** The retry and skip rules of a step. */
export class Tolerance {
  constructor(
    private readonly options: StepOptions,
    private readonly signal: AbortSignal,
    private skipped: number,
  ) {}

  /** `tries` have been made, and the last one threw `error`. */
  mayRetry(error: unknown, tries: number): boolean {
    return tries <= (this.options.retryLimit ?? 0) && !this.signal.aborted && !failureOf(error).permanent;
  }

  isSkippable(error: unknown, phase: SkipPhase): boolean {
    const { skip, skipLimit = 0 } = this.options;
    if (skipLimit === 0 || this.signal.aborted || NEVER_SKIPPED.has(failureOf(error).code)) return false;
    if (typeof skip !== 'function') return skip === undefined || matches(error, skip);
    const verdict: unknown = skip(error as Error, phase);
    // A promise is truthy, whatever it comes to.
    if (verdict instanceof Promise) throw new JobError('BadStep', '`skip` cannot be async.', { permanent: true });
    return Boolean(verdict);
  }

  /** Marks the entry as skipped, or throws what is to fail the step. */
  skip(entry: Entry, phase: SkipPhase, error: unknown): void {
    const { item, position, slice, index } = entry;
    const { skipLimit = 0 } = this.options;
    const isUnread = item instanceof BadRecord;
    const place = slice.placeOf?.(index);
    const where = isUnread && place ? '' : `${place ?? `Item ${position}`}: `;
    if ((isUnread && item.fatal) || !this.isSkippable(error, phase)) throw placed(error, where);
    if (this.skipped >= skipLimit) throw placed(error, where, ` (skipLimit is ${skipLimit}, and is used up)`);
    this.skipped++;
    const { code, message } = failureOf(error);
    const text = isUnread ? item.text : textOf(item);
    entry.skip = {
      position,
      place,
      phase,
      item: text?.slice(0, CHUNK_LIMITS.skipTextLength),
      error: { code, message },
    };
  }
}

/** The same failure, with words on which item it is about. */
export function placed(error: unknown, before: string, after = ''): Error {
  const { code, message, permanent = false } = failureOf(error);
  const result = new JobError(code, before + message + after, { permanent });
  const { stack } = Object(error) as Partial<Error>;
  result.stack = [`${code}: ${result.message}`, ...(stack?.match(/^ +at .*/gm) ?? [])].join('\n');
  return result;
}
