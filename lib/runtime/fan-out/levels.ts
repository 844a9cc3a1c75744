import { IdCheck } from '../../model/subtasks/id-check.js';
import { SUBTASK_LIMITS } from '../../model/subtasks/limits.js';
import { afterOffset, badSubtask, idOf, labelsOf, linesOf, offsetOf } from '../../model/subtasks/lines.js';
import { ListWriter } from '../../model/subtasks/list-writer.js';
import { addMarks, countsOf } from '../../model/subtasks/marks.js';
import type { Ledger, PageRecord, Sealed } from '../../model/subtasks/records.js';
import { readItems, readParts, type Storage } from '../../store/subtasks.js';
import { listSink } from './list.js';

/** What a page's subtasks mapped, from part `from` on. A subtask that is run again does not map a second time. */
export async function mappedLines(storage: Storage, list: Ledger, page: PageRecord, from: number): Promise<string[]> {
  const parents = new Set<number>();
  return (await readParts(storage, list, page, 'mapped')).flatMap((text, part) => {
    const lines = linesOf(text).filter((line) => !parents.has(offsetOf(line)));
    for (const line of lines) parents.add(offsetOf(line));
    return part < from ? [] : lines;
  });
}

/** Adds the subtasks that others have mapped to the list and to `pages`, and returns the job's label names. */
export async function addLevel(
  storage: Storage,
  sealed: Sealed,
  pages: PageRecord[],
  workers: number,
): Promise<string[]> {
  if (sealed.levels >= SUBTASK_LIMITS.levels)
    throw badSubtask('TooLarge', `Subtasks have mapped others past the limit of ${SUBTASK_LIMITS.levels} levels.`);
  const { total } = countsOf(pages.reduce((sum, { marks }) => addMarks(sum, marks), {}));
  const start = { pages: pages.length, total, labelNames: sealed.labelNames, workers };
  const writer = new ListWriter(start, listSink(storage, sealed, pages));
  for (const page of pages.filter(({ mapping }) => mapping)) {
    for (const line of (await mappedLines(storage, sealed, page, page.dealtParts ?? 0)).map(afterOffset)) {
      const writing = writer.add({ id: idOf(line), labels: labelsOf(line), line });
      if (writing) await writing;
    }
    pages[page.page] = { ...page, mapping: undefined, dealtParts: page.parts };
  }
  await writer.end();

  // An id may hold a slash of its own, and so be equal to one of another level.
  async function* readIds(): AsyncGenerator<string[]> {
    for (const { page } of pages) yield (await readItems(storage, sealed, page)).map(idOf);
  }
  const check = new IdCheck();
  for await (const ids of readIds()) for (const id of ids) check.add(id);
  await check.verify(readIds);
  return writer.labelNames;
}
