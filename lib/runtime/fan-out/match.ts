import { afterOffset, badSubtask, idOf, itemTextOf, linesOf, nameOf, offsetOf } from '../../model/subtasks/lines.js';
import { isOpen, type Mark, pack, statusOf, unpack } from '../../model/subtasks/marks.js';
import type { Ledger, PageRecord, Sealed } from '../../model/subtasks/records.js';
import { packPart, partKey, readItems, readPages, readParts, type Storage } from '../../store/subtasks.js';
import { mappedLines } from './levels.js';

/** The new list is matched in blocks of this many subtasks, each against all of the old, to bound the memory. */
const BLOCK_SUBTASKS = 400_000;
const BUFFER_LENGTH = 16 * 1024 * 1024;

interface Target {
  record: PageRecord;
  marks: Mark[];
  events: string[];
  mapped: string[];
}

/** Gives one block of a new list what its subtasks had behind them in earlier lists. */
class Block {
  readonly targets: Target[] = [];
  /** By id, the target's index in the high bits and the offset in the low. Those that are matched are removed. */
  private readonly places = new Map<string, number>();
  private buffered = 0;

  constructor(
    private readonly storage: Storage,
    private readonly list: Pick<Ledger, 'list'>,
    /** The items by id, when ids are mere positions and so prove nothing. */
    private readonly items: Map<string, string> | undefined,
  ) {}

  get isFull(): boolean {
    return this.places.size >= BLOCK_SUBTASKS || (this.items !== undefined && this.targets.length >= 32);
  }

  async add(record: PageRecord): Promise<void> {
    const index = this.targets.push({ record, marks: unpack(record.marks), events: [], mapped: [] }) - 1;
    (await readItems(this.storage, this.list, record.page)).forEach((line, offset) => {
      // A slice of a string would keep the whole page in memory.
      const id: string = JSON.parse(line.slice(0, line.indexOf('\t')));
      this.places.set(id, index * 2 ** 16 + offset);
      this.items?.set(id, itemTextOf(line));
    });
  }

  async matchPage(old: Ledger, page: PageRecord): Promise<void> {
    if (this.places.size === 0) return;
    const marks = unpack(page.marks);
    const found = new Map<number, { target: Target; offset: number }>();
    (await readItems(this.storage, old, page.page)).forEach((line, from) => {
      const id = idOf(line);
      const place = this.places.get(id);
      if (place === undefined) return;
      this.places.delete(id);
      const mark = marks[from] as Mark;
      if (this.items && this.items.get(id) !== itemTextOf(line)) {
        refuseShift(id, mark);
        return;
      }
      const [target, offset] = [this.targets[Math.floor(place / 2 ** 16)] as Target, place % 2 ** 16];
      target.marks[offset] = isOpen(mark) ? 'queued' : mark;
      target.record.stateful ||= page.stateful;
      found.set(from, { target, offset });
    });
    if (found.size === 0) return;
    const carry = (lines: string[], kind: 'events' | 'mapped'): void => {
      for (const line of lines) {
        const place = found.get(offsetOf(line));
        place?.target[kind].push(`${place.offset}\t${afterOffset(line)}`);
      }
      this.buffered += lines.reduce((sum, line) => sum + line.length, 0);
    };
    carry((await readParts(this.storage, old, page, 'events')).flatMap(linesOf), 'events');
    if (page.mapping || page.dealtParts) carry(await mappedLines(this.storage, old, page, 0), 'mapped');
    if (this.buffered >= BUFFER_LENGTH) await this.flush();
  }

  async flush(): Promise<void> {
    for (const { record, events, mapped, marks } of this.targets) {
      record.marks = pack(marks);
      if (events.length + mapped.length === 0) continue;
      record.revisited = true;
      if (mapped.length > 0) record.mapping = true;
      const part = { events: events.splice(0).join('\n'), mapped: mapped.splice(0).join('\n') };
      const data = await packPart(this.storage, this.list, part);
      await this.storage.store.write([{ put: partKey(this.list, record.page, record.parts++), data }]);
    }
    this.buffered = 0;
  }
}

function refuseShift(id: string, mark: Mark): void {
  if (statusOf(mark) !== 'SUCCEEDED' && !mark.startsWith('fatal')) return;
  const message = `${nameOf(id)} is another item than the one that ran in its place before, and the job has no \`id\` to match them by. Restart with --no-resplit, or with --from to do every subtask again.`;
  throw badSubtask('NoId', message);
}

/** Changes the records of new pages so that a subtask which an earlier list had goes on from where it stood there. */
export async function matchEarlier(
  storage: Storage,
  sealed: Pick<Sealed, 'list' | 'earlier'>,
  pages: readonly PageRecord[],
  hasIds: boolean,
): Promise<void> {
  if (sealed.earlier.length === 0) return;
  for (let next = 0; next < pages.length; ) {
    const block = new Block(storage, sealed, hasIds ? undefined : new Map());
    while (next < pages.length && !block.isFull) await block.add(pages[next++] as PageRecord);
    for (const old of sealed.earlier) {
      for (const { data } of await readPages(storage.store, old)) await block.matchPage(old, data);
    }
    await block.flush();
  }
}
