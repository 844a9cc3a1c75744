import { idOf, nameOf, outcomeOf } from '../../model/subtasks/lines.js';
import { type Mark, offsetsWhere, someMark, statusOf } from '../../model/subtasks/marks.js';
import type { PageRecord, Sealed } from '../../model/subtasks/records.js';
import { readItems, readLinesOf, type Storage } from '../../store/subtasks.js';

const LONG_MESSAGE = /^(.{200}).+/su;

const hasFailed = (mark: Mark): boolean => statusOf(mark) === 'FAILED';

/** Names the list's first failed subtask and its cause, so that an alert says what is wrong and not only how often. */
export async function describeFirstFailure(
  storage: Storage,
  sealed: Sealed,
  pages: readonly PageRecord[],
): Promise<string | undefined> {
  const page = pages.find(({ marks }) => someMark(marks, hasFailed));
  const offset = page && offsetsWhere(page.marks, hasFailed)[0];
  if (!page || offset === undefined) return undefined;
  const [items, events] = await Promise.all([
    readItems(storage, sealed, page.page),
    readLinesOf(storage, sealed, page, 'events', [offset]),
  ]);
  const event = events[offset]?.at(-1);
  const message = event && outcomeOf(event).extras?.error?.message;
  return message && `${nameOf(idOf(items[offset] as string))}: ${message.replace(LONG_MESSAGE, '$1…')}`;
}
