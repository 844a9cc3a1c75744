import type { Dispatch } from '../../model/subtasks/limits.js';
import {
  countOf,
  detailOf,
  entriesOf,
  isOpen,
  kindOfMark,
  type Mark,
  type Marks,
  someMark,
} from '../../model/subtasks/marks.js';
import type { PageRecord, Sealed } from '../../model/subtasks/records.js';
import type { Item, Store } from '../../ports/store.js';
import { pageKey } from '../../store/subtasks.js';

/** An idle worker helps this many others at the most, which keeps its reads from growing with their number. */
const NEIGHBOURS = 32;

export function isFree(mark: Mark, now: number): boolean {
  return mark === 'queued' || (kindOfMark(mark) === 'delayed' && Number(detailOf(mark)) <= now);
}

function firstDue(marks: Marks): number {
  const delayed = (Object.keys(marks) as Mark[]).filter((mark) => kindOfMark(mark) === 'delayed');
  return Math.min(...delayed.map((mark) => Number(detailOf(mark))));
}

/** Chooses the pages in which one worker claims: its own, which are dealt in turn, and with leastLoaded then others'. */
export class Dispatcher {
  /** Pages that had free subtasks when they were last read. */
  private free: number[] = [];
  private own: number[] = [];
  private others: number[] = [];
  /** When pages of its own will have a retry that is due. */
  private readonly due = new Map<number, number>();
  /** Another worker has claimed more than it can have started, and may hand some back. */
  mayBeOffered = false;

  constructor(
    private readonly store: Store,
    private readonly sealed: Sealed,
    private readonly worker: number,
    private readonly spec: { dispatch?: Dispatch | undefined; concurrency: number },
  ) {
    this.forget();
  }

  /** Makes it look again at pages that it had found finished. */
  forget(): void {
    const { pages, workers } = this.sealed;
    const dealtTo = (worker: number): number[] =>
      Array.from({ length: Math.max(0, Math.ceil((pages - worker) / workers)) }, (_, at) => worker + at * workers);
    const helped = this.spec.dispatch === 'leastLoaded' ? Math.min(workers - 1, NEIGHBOURS) : 0;
    this.own = dealtTo(this.worker);
    this.free = [];
    // From their far end, where their owners are not at work.
    this.others = Array.from({ length: helped }, (_, at) => dealtTo((this.worker + at + 1) % workers).reverse()).flat();
  }

  get nextDue(): number {
    return Math.min(...this.due.values());
  }

  /** Whether asking again at once could bring more. */
  get mayHaveMore(): boolean {
    return this.free.length > 0 || this.others.length > 0;
  }

  /** Takes note of a page as this worker has just read or written it. */
  saw({ page, marks }: PageRecord, now: number): void {
    const at = firstDue(marks);
    if (Number.isFinite(at) && page % this.sealed.workers === this.worker) this.due.set(page, at);
    else this.due.delete(page);
    this.free = this.free.filter((other) => other !== page);
    if (someMark(marks, (mark) => isFree(mark, now))) this.free.unshift(page);
  }

  /** A page with free subtasks, other than those in `except`. */
  async pick(now: number, except: readonly number[]): Promise<Item<PageRecord> | undefined> {
    const isNew = (page: number): boolean => !except.includes(page);
    for (const page of [...[...this.due].flatMap(([page, at]) => (at <= now ? page : [])), ...this.free].filter(
      isNew,
    )) {
      const item = (await this.store.get(pageKey(this.sealed, page))) as Item<PageRecord>;
      this.saw(item.data, now);
      if (this.free[0] === page) return item;
    }
    this.mayBeOffered = false;
    for (const group of ['own', 'others'] as const) {
      const keys = this[group].filter(isNew).map((page) => pageKey(this.sealed, page));
      const items = keys.length > 0 ? ((await this.store.getMany(keys)) as Item<PageRecord>[]) : [];
      const open = items.filter(({ data }) => someMark(data.marks, isOpen));
      this[group] = [...this[group].filter((page) => !isNew(page)), ...open.map(({ data }) => data.page)];
      for (const { data } of open.toReversed()) this.saw(data, now);
      const item = open.find(({ data }) => data.page === this.free[0]);
      if (item) return item;
      this.mayBeOffered ||= open.some(({ data }) => this.isHoarded(data));
    }
    return undefined;
  }

  isHoarded({ marks }: PageRecord): boolean {
    return entriesOf(marks).some(
      ([mark, runs]) =>
        kindOfMark(mark) === 'running' && mark !== `running:${this.worker}` && countOf(runs) > this.spec.concurrency,
    );
  }
}
