import { isDeepStrictEqual } from 'node:util';
import {
  addMarks,
  addOffset,
  entriesOf,
  isOpen,
  type Mark,
  offsetsOf,
  offsetsWhere,
  pack,
  type Runs,
  someMark,
  unpack,
} from '../../model/subtasks/marks.js';
import type { PageRecord, Part, Sealed, WorkerRecord } from '../../model/subtasks/records.js';
import type { Item, Write } from '../../ports/store.js';
import { type PageReport, RETRY, type Report } from '../../sandbox/fan-out/protocol.js';
import { savePayload } from '../../store/payloads.js';
import { packPart, pageKey, partKey, stateKey } from '../../store/subtasks.js';
import { type Change, persist, type Tenure } from '../lease.js';
import type { Services } from '../services.js';
import { type Dispatcher, isFree } from './dispatch.js';

/** Each costs two of a transaction's hundred writes. */
const MOST_PAGES_HELD = 40;

export interface Commit {
  claimed: { page: PageRecord; offsets: Runs } | undefined;
  /** Subtasks that it holds and that an operator wants stopped. */
  stop: { page: number; offset: number }[];
}

interface Draft {
  item: Item<PageRecord>;
  record: PageRecord;
  each: Mark[];
  changed: boolean;
}

function draftOf(item: Item<PageRecord>): Draft {
  return { item, record: { ...item.data }, each: unpack(item.data.marks), changed: false };
}

/**
 * One worker's writes to the ledger. A single transaction records what ended, hands back what will not be started and
 * claims the next slice. It holds only while the lease does, and changes only subtasks that this worker has claimed,
 * so a late or repeated report can never take a final status back.
 */
export class Claims {
  private readonly running: Mark;
  private readonly stopping: Mark;
  private readonly stateful = new Set<number>();

  constructor(
    private readonly services: Services,
    private readonly sealed: Sealed,
    private readonly tenure: Tenure<WorkerRecord>,
    private readonly dispatcher: Dispatcher,
    private readonly options: { worker: number; retryDelay: number },
  ) {
    this.running = `running:${options.worker}`;
    this.stopping = `stopping:${options.worker}`;
  }

  /** What the worker holds, by the ledger. */
  async held(): Promise<{ page: PageRecord; offsets: number[] }[]> {
    const items = await this.read(this.tenure.record.pages);
    return items.map(({ data }) => ({ page: data, offsets: offsetsWhere(data.marks, (mark) => this.holds(mark)) }));
  }

  async commit(report: Report): Promise<Commit> {
    const { services, tenure } = this;
    const id = services.newId();
    const parts = await Promise.all(
      report.pages.map((page) => persist(services, () => packPart(services, this.sealed, page))),
    );
    const base = tenure.record;
    let plan = await persist(services, () => this.plan(base, report, parts, id));
    let isFresh = true;
    let commit: WorkerRecord['commit'];
    if (plan.change.along?.length || !isDeepStrictEqual(base.inFlight, report.inFlight)) {
      const options = { deferSync: false };
      const change = async (record: WorkerRecord): Promise<Change<WorkerRecord>> => {
        if (record.commit?.id === id) return { record };
        if (!isFresh || record !== base) plan = await this.plan(record, report, parts, id);
        isFresh = false;
        // A claim must be on disk before its subtasks start. Results alone may wait for the next commit.
        options.deferSync = !plan.change.record.commit?.claimed;
        return plan.change;
      };
      ({ commit } = await tenure.update(change, options));
    }
    const now = services.clock.now();
    for (const page of plan.pages) this.dispatcher.saw(page, now);
    const stop = plan.pages.flatMap(({ page, marks }) =>
      offsetsOf(marks[this.stopping]).map((offset) => ({ page, offset })),
    );
    if (commit?.page === undefined || !commit.claimed) return { claimed: undefined, stop };
    const page = plan.pages.find(({ page }) => page === commit.page) ?? (await this.read([commit.page]))[0]?.data;
    return { claimed: { page: page as PageRecord, offsets: commit.claimed }, stop };
  }

  async saveState(page: number, id: string, text: string, others: Write[]): Promise<void> {
    const data = await persist(this.services, () => savePayload(this.services.blobs, this.sealed.list, text));
    await this.tenure.update(async (record) => {
      const along: Write[] = [{ put: stateKey(this.sealed, id), data }, ...others];
      const [item] = this.stateful.has(page) ? [] : await this.read([page]);
      if (item && !item.data.stateful)
        along.push({ put: pageKey(this.sealed, page), data: { ...item.data, stateful: true }, expect: item.version });
      return { record, along };
    });
    this.stateful.add(page);
  }

  private holds(mark: Mark | undefined): boolean {
    return mark === this.running || mark === this.stopping;
  }

  private async read(pages: readonly number[]): Promise<Item<PageRecord>[]> {
    if (pages.length === 0) return [];
    return (await this.services.store.getMany(pages.map((page) => pageKey(this.sealed, page)))) as Item<PageRecord>[];
  }

  private async plan(
    before: WorkerRecord,
    report: Report,
    parts: readonly Part[],
    id: string,
  ): Promise<{ change: Change<WorkerRecord>; pages: PageRecord[] }> {
    const now = this.services.clock.now();
    // A subtask that has ended may still write to its log, in a page that the worker no longer holds.
    const touched = [...new Set([...before.pages, ...report.pages.map(({ page }) => page)])];
    const drafts = (await this.read(touched)).map(draftOf);
    const along: Write[] = [];
    report.pages.forEach((page, at) => {
      const draft = drafts[touched.indexOf(page.page)] as Draft;
      this.apply(draft, page, now);
      if (!page.events && !page.logs) return;
      along.push({ put: partKey(this.sealed, page.page, draft.record.parts++), data: parts[at] });
    });
    const commit = { id, ...(report.want > 0 && (await this.claim(drafts, report.want, now))) };
    const tally = { ...before.tally };
    for (const { item, record, each } of drafts.filter(({ changed }) => changed)) {
      record.marks = pack(each);
      addMarks(addMarks(tally, item.data.marks, -1), record.marks);
      along.push({ put: pageKey(this.sealed, record.page), data: record, expect: item.version });
    }
    const pages = drafts.map(({ record }) => record);
    const held = pages.filter(({ marks }) => someMark(marks, (mark) => this.holds(mark))).map(({ page }) => page);
    return { pages, change: { record: { ...before, pages: held, tally, inFlight: report.inFlight, commit }, along } };
  }

  private apply(draft: Draft, { marks, events, mapped }: PageReport, now: number): void {
    const { each, record } = draft;
    for (const [given, runs] of entriesOf(marks)) {
      const mark: Mark = given === RETRY ? `delayed:${Math.ceil(now + this.options.retryDelay)}` : given;
      const goesOn = isOpen(mark);
      if (goesOn && events) record.revisited = true;
      for (const offset of offsetsOf(runs)) {
        if (this.holds(each[offset])) each[offset] = goesOn && each[offset] === this.stopping ? 'stopped' : mark;
      }
    }
    if (mapped) record.mapping = true;
    draft.changed = true;
  }

  private async claim(drafts: Draft[], want: number, now: number): Promise<{ page?: number; claimed?: Runs }> {
    const take = (draft: Draft): Runs => {
      const claimed: Runs = [];
      let [left, last, free] = [want, undefined as Mark | undefined, false];
      for (let offset = 0; offset < draft.each.length && left > 0; offset++) {
        if (draft.each[offset] !== last) [last, free] = [draft.each[offset], isFree(draft.each[offset] as Mark, now)];
        if (!free) continue;
        draft.each[offset] = this.running;
        draft.changed = true;
        addOffset(claimed, offset);
        left--;
      }
      return claimed;
    };
    for (const draft of drafts) {
      const claimed = take(draft);
      if (claimed.length > 0) return { page: draft.record.page, claimed };
    }
    if (drafts.length >= MOST_PAGES_HELD) return {};
    const read = drafts.map(({ record }) => record);
    const item = await this.dispatcher.pick(
      now,
      read.map(({ page }) => page),
    );
    this.dispatcher.mayBeOffered ||= read.some((page) => this.dispatcher.isHoarded(page));
    if (!item) return {};
    const draft = draftOf(item);
    drafts.push(draft);
    return { page: item.data.page, claimed: take(draft) };
  }
}
