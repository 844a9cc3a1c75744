import { type Failure, failureOf, IN_DOUBT, isHandBack } from '../../model/errors.js';
import { Masker } from '../../model/masker.js';
import { SUBTASK_LIMITS } from '../../model/subtasks/limits.js';
import { EVENT, type EventKind, encodeFor, eventLine, eventStamp } from '../../model/subtasks/lines.js';
import { addOffset, DOUBTED, type Mark, type Marks } from '../../model/subtasks/marks.js';
import type { EntryScope } from '../entries/scope.js';
import { type PageReport, RETRY, type WorkSettings } from './protocol.js';
import { type Subtask, YIELDED } from './subtask.js';

const LAST_LINE_LENGTH = 200;
const STACK_LINES = 8;

/** The lines of a stack that lie in the project's code. */
export function framesOf({ thread }: EntryScope, stack = ''): string[] | undefined {
  return (thread?.rewrite(stack) ?? stack).match(/^\s+at .*/gm) ?? undefined;
}

interface PageNotes {
  marks: Marks;
  events: string[];
  logs: string[];
  mapped: string[];
}

/** What has happened in a worker since it last reported. */
export class Journal {
  /** Roughly, in characters. */
  size = 0;
  private pages = new Map<number, PageNotes>();
  private last: { kind: EventKind; endedAt: number; took: number; stamp: string } | undefined;
  private readonly masker = new Masker();

  constructor(
    private readonly scope: EntryScope,
    private readonly settings: WorkSettings,
    secrets: Record<string, string>,
  ) {
    this.masker.add(Object.values(secrets));
  }

  /** Hands back a subtask that never started. */
  release(subtask: Subtask): void {
    this.mark(subtask, subtask.stop && 'mark' in subtask.stop ? subtask.stop.mark : 'queued');
  }

  /** A secret may be printed in two pieces, so what could be the first waits for the next. */
  log(subtask: Subtask, text: string): void {
    const { safe, held } = this.masker.split(subtask.heldLog + text);
    subtask.heldLog = held;
    if (safe) this.append(subtask, safe);
  }

  private append(subtask: Subtask, masked: string): void {
    const line = masked.trimEnd();
    if (line) subtask.lastLine = line.slice(line.lastIndexOf('\n') + 1).slice(0, LAST_LINE_LENGTH);
    const room = SUBTASK_LIMITS.logLength - subtask.logged;
    if (room < 0) return;
    subtask.logged += masked.length;
    const kept =
      masked.length > room ? `${masked.slice(0, room)}\n[millrace] The log has reached its limit.\n` : masked;
    this.notesOf(subtask).logs.push(`${subtask.offset}\t${JSON.stringify(kept)}`);
    this.size += kept.length + 1;
  }

  /** Records how a subtask's code ended, by returning `value` or by throwing it. Times are as `startedAt`. */
  end(subtask: Subtask, now: number, threw: boolean, value: unknown): void {
    const { stop, heldLog } = subtask;
    if (heldLog) this.append(subtask, heldLog);
    subtask.heldLog = '';
    if (stop && 'error' in stop) this.fail(subtask, now, stop.error);
    else if (stop?.mark === 'queued' && (threw || subtask.controller)) this.handBack(subtask, now, threw, value);
    // Code that never looked at its signal did not return early because of it: its work is done.
    else if (stop && (threw || subtask.controller)) this.note(subtask, now, stop.mark, EVENT.cancelled);
    else if (!threw) this.succeed(subtask, now, value);
    else if (value === YIELDED) this.note(subtask, now, 'queued', EVENT.yielded);
    else this.fail(subtask, now, this.failure(value));
  }

  take(): PageReport[] {
    const { pages } = this;
    this.pages = new Map();
    this.size = 0;
    return [...pages].map(([page, { marks, events, logs, mapped }]) => ({
      page,
      marks,
      events: events.join('\n'),
      logs: logs.join('\n'),
      mapped: mapped.join('\n'),
    }));
  }

  /** Queues a pre-empted subtask again, unless it may have done its work and is not safe to repeat. */
  private handBack(subtask: Subtask, now: number, threw: boolean, value: unknown): void {
    const { failover, retries } = this.settings;
    const isClean = value === YIELDED || (threw && (retries > 0 || isHandBack(failureOf(value))));
    const error = { code: IN_DOUBT, message: 'Its worker had to leave, so it may or may not have done its work.' };
    if (isClean || failover) this.note(subtask, now, 'queued', EVENT.yielded);
    else this.note(subtask, now, DOUBTED, EVENT.failed, '', error);
  }

  private succeed(subtask: Subtask, now: number, value: unknown): void {
    let result: string;
    try {
      result = value === undefined ? '' : encodeFor(subtask.id, 'its result', value, SUBTASK_LIMITS.resultBytes);
    } catch (error) {
      this.fail(subtask, now, this.failure(error));
      return;
    }
    this.note(subtask, now, 'succeeded', EVENT.succeeded, result);
    if (!subtask.mapped) return;
    const { mapped } = this.notesOf(subtask);
    for (const line of subtask.mapped.lines) mapped.push(`${subtask.offset}\t${line}`);
    this.size += subtask.mapped.bytes;
  }

  private fail(subtask: Subtask, now: number, { permanent, ...error }: Failure): void {
    if (!permanent && (subtask.past?.retries ?? 0) < this.settings.retries)
      this.note(subtask, now, RETRY, EVENT.retried, '', error);
    else this.note(subtask, now, `${permanent ? 'fatal' : 'failed'}:${error.code}`, EVENT.failed, '', error);
  }

  private failure(thrown: unknown): Failure {
    const failure = failureOf(thrown);
    const frames = framesOf(this.scope, failure.stack);
    return this.masker.maskFailure({ ...failure, stack: frames?.slice(0, STACK_LINES).join('\n') });
  }

  private note(subtask: Subtask, now: number, mark: Mark, kind: EventKind, result = '', error?: Failure): void {
    const { offset, outputFile, traceId, startedAt } = subtask;
    const extras = error || outputFile || traceId ? { error, outputFile, traceId } : undefined;
    const endedAt = Math.floor(now);
    const took = endedAt - Math.floor(startedAt);
    if (this.last?.endedAt !== endedAt || this.last.took !== took || this.last.kind !== kind)
      this.last = { kind, endedAt, took, stamp: eventStamp(kind, this.settings.worker, endedAt, took) };
    const line = eventLine(offset, this.last.stamp, result, extras);
    this.mark(subtask, mark).events.push(line);
    this.size += line.length;
  }

  private mark(subtask: Subtask, mark: Mark): PageNotes {
    const notes = this.notesOf(subtask);
    notes.marks[mark] = addOffset(notes.marks[mark] ?? [], subtask.offset);
    this.size++;
    return notes;
  }

  private notesOf({ page }: Subtask): PageNotes {
    let notes = this.pages.get(page);
    if (!notes) {
      notes = { marks: {}, events: [], logs: [], mapped: [] };
      this.pages.set(page, notes);
    }
    return notes;
  }
}
