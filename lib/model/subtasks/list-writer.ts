import { PAGE_SUBTASKS, SUBTASK_LIMITS } from './limits.js';
import { badSubtask, type Entry, fold, ID_COLUMN, nameOf, onOneLine } from './lines.js';

const PAGE_LENGTH = 1024 * 1024;

/** A list that ends within this much is shared among the workers evenly. */
const HEAD = { subtasks: 16_384, length: 8 * PAGE_LENGTH };

const SEGMENT = { subtasks: 65_536, length: 4 * PAGE_LENGTH };
const WRITES_AT_ONCE = 8;

export interface NewPage {
  page: number;
  size: number;
  segment: number;
}

export type ListSink = {
  savePage(page: NewPage, text: string): Promise<void>;
  /** One line for each subtask of the segment, whose pages have these `sizes`. */
  saveColumn(segment: number, name: string, sizes: number[], text: string): Promise<void>;
};

/** The list that the writer adds to. */
export interface ListStart {
  pages: number;
  total: number;
  labelNames: string[];
  workers: number;
}

interface Columns {
  lines: string[];
  ids: string[];
  /** In the order of the label names. A subtask without the label leaves a hole. */
  labels: string[][];
}

function noColumns(): Columns {
  return { lines: [], ids: [], labels: [] };
}

/** Cuts a stream of subtasks into pages, and indexes their ids and labels, in bounded memory. */
export class ListWriter {
  readonly labelNames: string[];
  private pages: number;
  private added = 0;
  /** Subtasks that are in no page yet, by column: an object for each would keep the collector busy. */
  private held = noColumns();
  private heldLength = 0;
  private segment: { first: number; sizes: number[]; subtasks: number; length: number; columns: Map<string, string[]> };
  private readonly writes: Promise<void>[] = [];

  constructor(
    private readonly start: ListStart,
    private readonly sink: ListSink,
  ) {
    this.labelNames = [...start.labelNames];
    this.pages = start.pages;
    this.segment = this.newSegment();
  }

  /** Await what it returns, if anything, before adding more. */
  add(entry: Entry): Promise<void> | undefined {
    if (++this.added + this.start.total > SUBTASK_LIMITS.subtasks) {
      const most = SUBTASK_LIMITS.subtasks.toLocaleString('en');
      throw badSubtask('TooLarge', `${nameOf(entry.id)} is past the limit of ${most} subtasks in one job.`);
    }
    const { lines, ids, labels } = this.held;
    for (const name in entry.labels) {
      const column = this.columnOf(name, entry.id);
      labels[column] ??= [];
      labels[column][lines.length] = onOneLine(entry.labels[name] as string);
    }
    ids.push(onOneLine(entry.id));
    lines.push(entry.line);
    this.heldLength += entry.line.length;
    const most = this.pages === this.start.pages ? HEAD : { subtasks: this.pageSize(), length: PAGE_LENGTH };
    return lines.length >= most.subtasks || this.heldLength >= most.length ? this.cut(this.pageSize()) : undefined;
  }

  async end(): Promise<void> {
    const { workers } = this.start;
    const { length } = this.held.lines;
    const pages = this.pages > this.start.pages ? 1 : workers * Math.ceil(length / workers / PAGE_SUBTASKS);
    await this.cut(length / Math.min(pages, length));
    this.saveSegment();
    await Promise.all(this.writes);
  }

  private columnOf(name: string, id: string): number {
    const column = this.labelNames.indexOf(name);
    if (column >= 0) return column;
    if (this.labelNames.length < SUBTASK_LIMITS.labelNames) return this.labelNames.push(name) - 1;
    const limit = `the limit is ${SUBTASK_LIMITS.labelNames} label names in one job`;
    throw badSubtask('TooLarge', `${nameOf(id)} brings one more label, "${name}"; ${limit}.`);
  }

  /** Pages grow with the list, so that the last one never leaves a worker with much more than its share. */
  private pageSize(): number {
    return Math.min(PAGE_SUBTASKS, Math.ceil(this.added / (4 * this.start.workers)));
  }

  /** `size` may have a fraction, which makes some pages one longer than others. */
  private async cut(size: number): Promise<void> {
    const { held } = this;
    const { lines } = held;
    this.held = noColumns();
    this.heldLength = 0;
    for (let first = 0, cuts = 1; first < lines.length; ) {
      const end = Math.min(Math.round(cuts * size), lines.length);
      let next = first;
      for (let length = 0; next < end && length < PAGE_LENGTH; next++) length += (lines[next] as string).length;
      if (next === end) cuts++;
      this.savePage(held, first, next);
      first = next;
      while (this.writes.length > WRITES_AT_ONCE) await this.writes.shift();
    }
  }

  private savePage({ lines, ids, labels }: Columns, from: number, below: number): void {
    const { segment } = this;
    const size = below - from;
    const page = { page: this.pages++, size, segment: segment.first };
    this.track(this.sink.savePage(page, lines.slice(from, below).join('\n')));
    for (const [at, name] of [ID_COLUMN, ...this.labelNames].entries()) {
      const values = (at === 0 ? ids : (labels[at - 1] ?? [])).slice(from, below);
      values.length = size;
      // A label that first appears in this page is empty for the subtasks before it.
      const blocks = segment.columns.get(name) ?? segment.sizes.map((earlier) => '\n'.repeat(earlier - 1));
      const block = fold(values.join('\n'));
      blocks.push(block);
      segment.columns.set(name, blocks);
      segment.length += block.length;
    }
    segment.sizes.push(size);
    segment.subtasks += size;
    if (segment.subtasks >= SEGMENT.subtasks || segment.length >= SEGMENT.length) this.saveSegment();
  }

  private saveSegment(): void {
    const { first, sizes, columns } = this.segment;
    for (const [name, blocks] of columns) this.track(this.sink.saveColumn(first, name, sizes, blocks.join('\n')));
    this.segment = this.newSegment();
  }

  private newSegment(): ListWriter['segment'] {
    return { first: this.pages, sizes: [], subtasks: 0, length: 0, columns: new Map() };
  }

  private track(write: Promise<void>): void {
    // It is awaited later, and must not count as unhandled until then.
    write.catch(() => {});
    this.writes.push(write);
  }
}
