import { nameKey } from '../model/ids.js';
import type { Payload } from '../model/records.js';
import { fold, onOneLine } from '../model/subtasks/lines.js';
import type { Key } from '../ports/store.js';
import { loadPayload, savePayload } from './payloads.js';
import type { Storage } from './subtasks.js';

/*
 * The index of ids and labels. For some tens of thousands of subtasks, each column is one text with a line for each
 * of them, so a search of a million reads a few texts and a million subtasks cost a few writes.
 */

interface Column {
  sizes: number[];
  text: Payload;
}

/** Any of `values`, in the column `name`. */
export interface Probe {
  name: string;
  values: readonly string[];
  prefix?: boolean;
}

export function segmentPartition(list: string, segment: number): string {
  return `${list}/index/${segment}`;
}

function columnKey(list: string, segment: number, name: string): Key {
  return { pk: segmentPartition(list, segment), sk: nameKey(name) };
}

export async function writeColumn(
  { store, blobs }: Storage,
  list: string,
  [segment, name, sizes, text]: [segment: number, name: string, sizes: number[], text: string],
): Promise<void> {
  const data: Column = { sizes, text: await savePayload(blobs, list, `\n${text}\n`) };
  await store.write([{ put: columnKey(list, segment, name), data }], { deferSync: true });
}

/** The line breaks before the lines that match, in order. */
function findLines(text: string, { values, prefix }: Probe): number[] {
  const found = new Set<number>();
  for (const value of values) {
    const wanted = `\n${fold(onOneLine(value))}${prefix ? '' : '\n'}`;
    for (let at = text.indexOf(wanted); at >= 0 && at < text.length - 1; at = text.indexOf(wanted, at + 1))
      found.add(at);
  }
  return [...found].sort((a, b) => a - b);
}

/** By page, the offsets in one segment that may match. The index ignores case, so the caller checks each. */
export async function probeSegment(
  { store, blobs }: Storage,
  list: string,
  segment: number,
  probe: Probe,
): Promise<Map<number, Set<number>>> {
  const hits = new Map<number, Set<number>>();
  const column = await store.get<Column>(columnKey(list, segment, probe.name));
  if (!column) return hits;
  const text = await loadPayload(blobs, column.data.text);
  let [page, offset, lineBreak] = [segment, 0, 0];
  for (const found of findLines(text, probe)) {
    for (; lineBreak < found; lineBreak = text.indexOf('\n', lineBreak + 1)) {
      if (++offset < (column.data.sizes[page - segment] as number)) continue;
      page++;
      offset = 0;
    }
    hits.set(page, (hits.get(page) ?? new Set<number>()).add(offset));
  }
  return hits;
}
