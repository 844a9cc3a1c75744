import { IN_DOUBT } from '../errors.js';

export const SUBTASK_STATUSES = ['QUEUED', 'RUNNING', 'SUCCEEDED', 'FAILED', 'CANCELLED'] as const;
export type SubtaskStatus = (typeof SUBTASK_STATUSES)[number];

/** Where one subtask stands. It is part of the stored format. */
export type Mark =
  | 'queued'
  /** Queued, from this time on. */
  | `delayed:${number}`
  /** Claimed by this worker, which may have started it. */
  | `running:${number}`
  | `stopping:${number}`
  | 'succeeded'
  /** Succeeded, on an operator's word. */
  | 'marked'
  | `failed:${string}`
  /** Failed with this code, in a way that no automatic retry may repeat. */
  | `fatal:${string}`
  /** Ended with its job. */
  | 'cancelled'
  /** Ended by an operator, so no automatic retry repeats it. */
  | 'stopped';

/** Offsets in a page, as pairs of first and count. */
export type Runs = number[];

/** The marks of a whole page, in a few bytes. */
export type Marks = Partial<Record<Mark, Runs>>;

export const DOUBTED: Mark = `fatal:${IN_DOUBT}`;

/** Stands for the error codes past those that a record has room for. */
export const OTHER_CODES = 'Other';
const MOST_CODES = 40;

const STATUS_OF: Record<string, SubtaskStatus> = {
  queued: 'QUEUED',
  delayed: 'QUEUED',
  running: 'RUNNING',
  stopping: 'RUNNING',
  succeeded: 'SUCCEEDED',
  marked: 'SUCCEEDED',
  failed: 'FAILED',
  fatal: 'FAILED',
  cancelled: 'CANCELLED',
  stopped: 'CANCELLED',
};

export function kindOfMark(mark: Mark): string {
  return mark.split(':', 1)[0] as string;
}

/** The error code, worker or time that a mark carries. */
export function detailOf(mark: Mark): string {
  return mark.slice(mark.indexOf(':') + 1);
}

export function statusOf(mark: Mark): SubtaskStatus {
  return STATUS_OF[kindOfMark(mark)] as SubtaskStatus;
}

export function isOpen(mark: Mark): boolean {
  return statusOf(mark) === 'QUEUED' || statusOf(mark) === 'RUNNING';
}

export function entriesOf(marks: Marks): [Mark, Runs][] {
  return Object.entries(marks) as [Mark, Runs][];
}

export function someMark(marks: Marks, test: (mark: Mark) => boolean): boolean {
  return (Object.keys(marks) as Mark[]).some(test);
}

export function countOf(runs: Runs = []): number {
  let count = 0;
  for (let at = 1; at < runs.length; at += 2) count += runs[at] as number;
  return count;
}

export function offsetsOf(runs: Runs = []): number[] {
  const offsets: number[] = [];
  for (let at = 0; at < runs.length; at += 2) {
    for (let step = 0; step < (runs[at + 1] as number); step++) offsets.push((runs[at] as number) + step);
  }
  return offsets;
}

export function addOffset(runs: Runs, offset: number): Runs {
  const count = runs[runs.length - 1] as number;
  if (runs.length > 0 && (runs[runs.length - 2] as number) + count === offset) runs[runs.length - 1] = count + 1;
  else runs.push(offset, 1);
  return runs;
}

/** The offsets whose marks pass `test`, in order. */
export function offsetsWhere(marks: Marks, test: (mark: Mark) => boolean): number[] {
  const passing = entriesOf(marks).filter(([mark]) => test(mark));
  if (passing.length <= 1) return offsetsOf(passing[0]?.[1]);
  return passing.flatMap(([, runs]) => offsetsOf(runs)).sort((a, b) => a - b);
}

/** One mark for each subtask of the page. */
export function unpack(marks: Marks): Mark[] {
  const entries = entriesOf(marks);
  const each = new Array<Mark>(entries.reduce((size, [, runs]) => size + countOf(runs), 0));
  for (const [mark, runs] of entries) {
    for (let at = 0; at < runs.length; at += 2)
      each.fill(mark, runs[at], (runs[at] as number) + (runs[at + 1] as number));
  }
  return each;
}

/** Keeps a record small when every error has a code of its own. Doubt is never folded away. */
function withinCodes(mark: Mark, known: object): Mark {
  if (mark in known || mark === DOUBTED || statusOf(mark) !== 'FAILED') return mark;
  return Object.keys(known).length < MOST_CODES ? mark : (`${kindOfMark(mark)}:${OTHER_CODES}` as Mark);
}

export function pack(each: readonly Mark[]): Marks {
  const marks: Marks = {};
  for (let first = 0, next = 1; first < each.length; first = next++) {
    while (each[next] === each[first]) next++;
    const mark = withinCodes(each[first] as Mark, marks);
    marks[mark] ??= [];
    marks[mark].push(first, next - first);
  }
  return marks;
}

/** How many subtasks have each mark, with no regard to worker or time. In a worker's record it is a difference. */
export type Tally = Partial<Record<Mark, number>>;

export function addTally(sum: Tally, more: Tally, sign = 1): Tally {
  for (const [given, count] of Object.entries(more) as [Mark, number][]) {
    const status = statusOf(given);
    const mark = status === 'QUEUED' ? 'queued' : status === 'RUNNING' ? 'running:0' : withinCodes(given, sum);
    sum[mark] = (sum[mark] ?? 0) + sign * count;
    if (sum[mark] === 0) delete sum[mark];
  }
  return sum;
}

export function addMarks(sum: Tally, marks: Marks, sign = 1): Tally {
  return addTally(sum, Object.fromEntries(entriesOf(marks).map(([mark, runs]) => [mark, countOf(runs)])), sign);
}

export function countWhere(tally: Tally, test: (mark: Mark) => boolean): number {
  return (Object.entries(tally) as [Mark, number][]).reduce((sum, [mark, count]) => sum + (test(mark) ? count : 0), 0);
}

export type Counts = Record<'total' | Lowercase<SubtaskStatus> | 'inDoubt', number>;

/** What a job left unfinished when it ended counts as cancelled. */
export function shownStatus(mark: Mark, jobEnded: boolean): SubtaskStatus {
  return jobEnded && isOpen(mark) ? 'CANCELLED' : statusOf(mark);
}

export function countsOf(tally: Tally, jobEnded = false): Counts {
  const count = (status: SubtaskStatus): number => countWhere(tally, (mark) => shownStatus(mark, jobEnded) === status);
  return {
    total: countWhere(tally, () => true),
    succeeded: count('SUCCEEDED'),
    failed: count('FAILED'),
    cancelled: count('CANCELLED'),
    running: count('RUNNING'),
    queued: count('QUEUED'),
    inDoubt: tally[DOUBTED] ?? 0,
  };
}
