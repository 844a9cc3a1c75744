import { type Failure, IN_DOUBT } from '../../model/errors.js';
import type { SpecOf } from '../../model/spec.js';
import { countsOf, countWhere, detailOf, type Mark, statusOf, type Tally } from '../../model/subtasks/marks.js';
import { isRetriable } from '../../model/subtasks/revise.js';

const CODES_NAMED = 3;

/** Commonest first. */
export function errorsOf(tally: Tally): { code: string; count: number }[] {
  const counts = new Map<string, number>();
  for (const [mark, count] of Object.entries(tally) as [Mark, number][]) {
    if (statusOf(mark) === 'FAILED') counts.set(detailOf(mark), (counts.get(detailOf(mark)) ?? 0) + count);
  }
  const errors = [...counts].map(([code, count]) => ({ code, count }));
  return errors.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count);
}

export function subtasks(count: number): string {
  return `${count.toLocaleString('en')} ${count === 1 ? 'subtask' : 'subtasks'}`;
}

/** Why a job whose subtasks have all ended fails, if it does. Doubt is never tolerated: a restart must resolve it. */
export function failureOfSubtasks({ tolerate }: SpecOf<'fanOut'>, tally: Tally): Failure | undefined {
  const { total, failed, cancelled, inDoubt } = countsOf(tally, true);
  if (inDoubt > 0) {
    const message = `A worker died, so ${inDoubt.toLocaleString('en')} of ${subtasks(total)} may or may not have run. "millrace subtasks" with --code InDoubt lists them. Find out, then restart with --in-doubt rerun or --in-doubt succeeded.`;
    return { code: IN_DOUBT, message, permanent: true };
  }
  const allowed = !tolerate ? 0 : 'count' in tolerate ? tolerate.count : (total * tolerate.percent) / 100 + 1e-9;
  if (failed + cancelled <= allowed) return undefined;
  const codes = errorsOf(tally).map(({ code, count }) => `${count.toLocaleString('en')} ${code}`);
  const named = codes.slice(0, CODES_NAMED).join(', ') + (codes.length > CODES_NAMED ? ', …' : '');
  const message = [
    `${failed.toLocaleString('en')} of ${subtasks(total)} failed${failed > 0 ? ` (${named})` : ''}`,
    cancelled > 0 ? ` and ${cancelled.toLocaleString('en')} ${cancelled === 1 ? 'was' : 'were'} cancelled` : '',
    tolerate ? `; the job tolerates ${Math.floor(allowed).toLocaleString('en')}.` : '.',
  ].join('');
  return { code: 'SubtasksFailed', message, permanent: countWhere(tally, isRetriable) === 0 || undefined };
}
