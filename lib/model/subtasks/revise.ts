import { DOUBTED, detailOf, isOpen, kindOfMark, type Mark, pack, someMark, statusOf, unpack } from './marks.js';
import type { Edit, PageRecord, Plan } from './records.js';

/* The rules by which retries, restarts and operators change subtasks' marks. */

/** What an edit makes of a subtask, or undefined if it does not apply to one that stands so. */
export function edited({ action, only }: Edit, mark: Mark): Mark | undefined {
  const status = statusOf(mark);
  if (!only && (status !== 'FAILED' || mark === DOUBTED)) return undefined;
  switch (action) {
    case 'rerun':
      return isOpen(mark) ? undefined : 'queued';
    case 'mark':
      return status === 'RUNNING' || status === 'SUCCEEDED' ? undefined : 'marked';
    case 'stop':
      if (!isOpen(mark)) return undefined;
      return status === 'RUNNING' ? `stopping:${Number(detailOf(mark))}` : 'stopped';
  }
}

function remark(page: PageRecord, change: (mark: Mark) => Mark | undefined, offsets?: readonly number[]): PageRecord {
  if (offsets?.length === 0 || !someMark(page.marks, (mark) => change(mark) !== undefined)) return page;
  const each = unpack(page.marks);
  for (const offset of offsets ?? each.keys()) each[offset] = change(each[offset] as Mark) ?? (each[offset] as Mark);
  return { ...page, marks: pack(each), revisited: true };
}

export function applyEdit(page: PageRecord, edit: Edit): PageRecord {
  const offsets = edit.only?.filter((place) => place.page === page.page).map(({ offset }) => offset);
  return remark(page, (mark) => edited(edit, mark), offsets);
}

/** The page as its ended job shows it. */
function asEnded(page: PageRecord): PageRecord {
  return remark(page, (mark) => (isOpen(mark) ? 'cancelled' : undefined));
}

export function isRetriable(mark: Mark): boolean {
  return kindOfMark(mark) === 'failed' || mark === 'cancelled';
}

/** The page as a job's next attempt finds it. `plan` is set when a person asked for the attempt. */
export function forNextAttempt(page: PageRecord, plan: Plan | undefined): PageRecord {
  if (!plan) return remark(page, (mark) => (isRetriable(mark) ? 'queued' : undefined));
  if (plan.narrow) return plan.edits.reduce(applyEdit, asEnded(page));
  const verdict = plan.inDoubt && (plan.inDoubt === 'rerun' ? 'queued' : 'marked');
  return remark(plan.edits.reduce(applyEdit, asEnded(page)), (mark) => {
    if (mark === DOUBTED) return verdict;
    return statusOf(mark) === 'SUCCEEDED' ? undefined : 'queued';
  });
}
