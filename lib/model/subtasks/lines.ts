import { type Failure, JobError } from '../errors.js';
import { encodeJson } from '../json.js';
import { SUBTASK_LIMITS } from './limits.js';

/*
 * Pages and parts are text with a line for each subtask and tabs between fields, which JSON never holds. A reader
 * parses only the lines and fields that it needs.
 */

export type Labels = Record<string, string>;

/** A subtask on its way into a list. */
export interface Entry {
  id: string;
  labels: Labels;
  line: string;
}

export function nameOf(id: string): string {
  return `Subtask ${JSON.stringify(id.length > 100 ? `${id.slice(0, 100)}…` : id)}`;
}

export function badSubtask(code: string, message: string): JobError {
  return new JobError(code, message, { permanent: true });
}

export function duplicateId(id: string): JobError {
  return badSubtask('DuplicateId', `${nameOf(id)} is in the list twice. Each subtask needs an id of its own.`);
}

/** `position` counts from 0. */
export function checkId(id: unknown, position: number): string {
  if ((typeof id === 'string' && id !== '') || typeof id === 'bigint' || Number.isFinite(id)) return String(id);
  const what = id === '' ? 'empty' : typeof id === 'object' && id !== null ? 'an object' : String(id);
  throw badSubtask('BadId', `The id of item ${position + 1} is ${what}; it must be text or a number.`);
}

function checkLabel(id: string, name: string, value: unknown): string {
  const text = value instanceof Date ? value.toJSON() : typeof value === 'object' ? null : String(value);
  const { labelLength, labelNameLength } = SUBTASK_LIMITS;
  if (name === '' || name.length > labelNameLength || name.includes('=') || name === '__proto__') {
    const rule = `A name has 1 to ${labelNameLength} characters and no "=".`;
    throw badSubtask('BadLabel', `${nameOf(id)} has a label named ${JSON.stringify(name.slice(0, 100))}. ${rule}`);
  }
  if (text === null || typeof value === 'function')
    throw badSubtask('BadLabel', `${nameOf(id)}: the label "${name}" must be text, a number or a boolean.`);
  if (text.length <= labelLength) return text;
  const message = `${nameOf(id)}: the label "${name}" has ${text.length} characters; the limit is ${labelLength}.`;
  throw badSubtask('TooLarge', message);
}

/** Like `encodeJson`, but it spends nothing on the subtask's name unless there is an error. */
export function encodeFor(id: string, what: string, value: unknown, maxBytes: number): string {
  if (Number.isFinite(value)) return String(value);
  try {
    return encodeJson(value, what, maxBytes) ?? '';
  } catch (error) {
    throw error instanceof JobError ? badSubtask(error.code, `${nameOf(id)}: ${error.message}`) : error;
  }
}

const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff\ue000-\uffff]/;

/** `JSON.stringify` takes several times as long to find that a short text needs no escape. */
function quoted(text: string): string {
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}

export function entryOf(id: string, item: unknown, given: unknown): Entry {
  if (id.length > SUBTASK_LIMITS.idLength) {
    const message = `${nameOf(id)} has an id of ${id.length} characters; the limit is ${SUBTASK_LIMITS.idLength}.`;
    throw badSubtask('TooLarge', message);
  }
  if (given !== undefined && (typeof given !== 'object' || Array.isArray(given) || given instanceof Promise))
    throw badSubtask('BadLabel', `${nameOf(id)}: its labels must be an object, as in { holder: row.name }.`);
  const labels: Labels = {};
  let members = '';
  for (const name in given) {
    const value = (given as Record<string, unknown>)[name];
    if (value === undefined || value === null) continue;
    labels[name] = checkLabel(id, name, value);
    members += `${members && ','}${quoted(name)}:${quoted(labels[name])}`;
  }
  const text = encodeFor(id, 'its item', item ?? null, SUBTASK_LIMITS.itemBytes);
  // A join makes one flat string, where a template would keep all of its pieces alive.
  return { id, labels, line: [quoted(id), `{${members}}`, text || 'null'].join('\t') };
}

export function idOf(line: string): string {
  const text = line.slice(1, line.indexOf('\t') - 1);
  return text.includes('\\') ? JSON.parse(`"${text}"`) : text;
}

export function labelsOf(line: string): Labels {
  return JSON.parse(line.slice(line.indexOf('\t') + 1, line.lastIndexOf('\t')));
}

export function itemTextOf(line: string): string {
  return line.slice(line.lastIndexOf('\t') + 1);
}

export function parseField(text: string | undefined): unknown {
  if (!text) return undefined;
  const first = text[0] as string;
  return first >= '0' && first <= '9' ? Number(text) : JSON.parse(text);
}

/** A whole page in one parse: id, labels and item, for one subtask after another. */
export function parseItems(text: string): unknown[] {
  return JSON.parse(`[${text.replace(/[\t\n]/g, ',')}]`);
}

export function linesOf(text: string | undefined): string[] {
  return text ? text.split('\n') : [];
}

/** How one try of a subtask ended. A yield is no attempt: the subtask goes on later. */
export const EVENT = { succeeded: 'S', failed: 'F', retried: 'R', lost: 'L', cancelled: 'C', yielded: 'Y' } as const;
export type EventKind = (typeof EVENT)[keyof typeof EVENT];

export interface EventExtras {
  error?: Failure | undefined;
  outputFile?: string | undefined;
  traceId?: string | undefined;
}

export interface SubtaskEvent extends EventExtras {
  kind: EventKind;
  worker: number;
  /** Nobody knows when a lost subtask began. */
  startedAt: number | undefined;
  endedAt: number;
  result: unknown;
}

/** The part of an event's line that subtasks which end together have in common. */
export function eventStamp(kind: EventKind, worker: number, endedAt: number, took: number | ''): string {
  return ['', kind, worker, endedAt, took, ''].join('\t');
}

export function eventLine(offset: number, stamp: string, result: string, extras: EventExtras | undefined): string {
  return `${offset}${stamp}${result}\t${extras ? JSON.stringify(extras) : ''}`;
}

export function offsetOf(line: string): number {
  return Number.parseInt(line, 10);
}

export function afterOffset(line: string): string {
  return line.slice(line.indexOf('\t') + 1);
}

export function kindOfEvent(line: string): EventKind {
  return line[line.indexOf('\t') + 1] as EventKind;
}

/** What an event says of its subtask's result, with no regard to worker or time. */
export function outcomeOf(line: string): { result: unknown; extras: EventExtras | undefined } {
  const last = line.lastIndexOf('\t');
  return {
    result: parseField(line.slice(line.lastIndexOf('\t', last - 1) + 1, last)),
    extras: parseField(line.slice(last + 1)) as EventExtras | undefined,
  };
}

export function parseEvent(line: string): SubtaskEvent {
  const [, kind, worker, endedAt, took] = line.split('\t', 5);
  const { result, extras } = outcomeOf(line);
  return {
    kind: kind as EventKind,
    worker: Number(worker),
    startedAt: took ? Number(endedAt) - Number(took) : undefined,
    endedAt: Number(endedAt),
    result,
    ...extras,
  };
}

/** Files the lines of parts' texts under their offsets, oldest first. */
export function byOffset(texts: readonly string[], into: string[][] = []): string[][] {
  for (const line of texts.flatMap(linesOf)) {
    const offset = offsetOf(line);
    into[offset] ??= [];
    into[offset].push(line);
  }
  return into;
}

/** What a subtask has behind it. `retries` and `losses` count from when it last ended for good. */
export interface Past {
  attempts: number;
  retries: number;
  losses: number;
}

export function pastOf(events: readonly string[] = []): Past {
  const kinds = events.map(kindOfEvent).filter((kind) => kind !== EVENT.yielded);
  const lately = kinds.slice(kinds.findLastIndex((kind) => kind !== EVENT.retried && kind !== EVENT.lost) + 1);
  const retries = lately.filter((kind) => kind === EVENT.retried).length;
  return { attempts: kinds.length, retries, losses: lately.length - retries };
}

/** Text as the index holds it, where neither case nor the way that a keyboard composes letters matters. */
export function fold(text: string): string {
  return text.normalize('NFC').toLowerCase().replaceAll('ς', 'σ');
}

export function onOneLine(text: string): string {
  return text.includes('\n') ? text.replaceAll('\n', ' ') : text;
}

/** The index's column of ids. No label has this name. */
export const ID_COLUMN = '=';
