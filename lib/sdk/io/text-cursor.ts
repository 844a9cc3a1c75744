import { JobError } from '../../model/errors.js';
import type { Json } from '../../model/json.js';
import { BadRecord, type Cursor, type Slice } from './reader.js';
import { reportSource } from './sources.js';
import { type Block, type Mark, type Newline, TextFile } from './text-file.js';

/** What is wrong with one record. The cursor adds its place. */
export class Fault extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly details: { column?: string | undefined; fatal?: boolean } = {},
  ) {
    super(message);
  }
}

/** One kind of text file, once its layout is known. */
export interface TextFormat<Raw, Item> {
  /** Saved with each position, so that a resumed read need not work it out again. */
  layout: { newline: Newline };
  /** Calls `found` for each whole record with the index past its end. An empty record is undefined. */
  split(text: string, isLast: boolean, found: (raw: Raw | undefined, end: number) => void): void;
  /** Throws a Fault for a bad record. */
  convert(raw: Raw): Item;
}

/** `bodyStart` is where the records begin in the first block. */
export type FormatOpener<Raw, Item, Layout> = (
  file: TextFile,
  saved: Layout | undefined,
) => Promise<{ format: TextFormat<Raw, Item>; bodyStart?: Mark }>;

interface Found<Raw> {
  raw: Raw;
  start: number;
  end: number;
  line: number;
  nextLine: number;
}

export function countBreaks(text: string, newline: Newline, start: number, end: number): number {
  let breaks = 0;
  for (let at = start; at < end; breaks++) {
    at = text.indexOf(newline, at) + 1;
    if (at === 0 || at > end) break;
  }
  return breaks;
}

class TextCursor<Raw, Item> implements Cursor<Item> {
  private block: Block | undefined;
  private records: Found<Raw>[] = [];
  private taken = 0;

  constructor(
    private readonly file: TextFile,
    private readonly format: TextFormat<Raw, Item>,
  ) {}

  async next(most: number): Promise<Slice<Item> | undefined> {
    while (this.taken === this.records.length) {
      if (this.block?.isLast) return undefined;
      if (this.block?.isCutShort) throw this.file.encodingError(this.block);
      this.split(await this.file.read());
    }
    const block = this.block as Block;
    const { layout } = this.format;
    const records = this.records.slice(this.taken, this.taken + most);
    this.taken += records.length;
    return {
      entries: records.map((record) => this.convert(block, record)),
      positionAfter(index) {
        const { end, nextLine } = records[index] as Found<Raw>;
        return { mark: block.markAt(end, nextLine, layout.newline), layout };
      },
      placeOf: (index) => this.placeOf(records[index] as Found<Raw>),
    };
  }

  close(): Promise<void> {
    return this.file.close();
  }

  private split(block: Block): void {
    const { newline } = this.format.layout;
    const records: Found<Raw>[] = [];
    let { line } = block.start;
    let start = 0;
    this.format.split(block.text, block.isLast, (raw, end) => {
      const nextLine = line + countBreaks(block.text, newline, start, end);
      if (raw !== undefined) records.push({ raw, start, end, line, nextLine });
      start = end;
      line = nextLine;
    });
    this.file.advance(block.markAt(start, line, newline));
    this.block = block;
    this.records = records;
    this.taken = 0;
  }

  private placeOf({ line }: Found<Raw>): string {
    return `${this.file.name}, line ${line}`;
  }

  private convert({ text }: Block, record: Found<Raw>): Item | BadRecord {
    try {
      return this.format.convert(record.raw);
    } catch (error) {
      const fault = error instanceof Fault ? error : new Fault('BadRow', String(error));
      const { column, fatal } = fault.details;
      const message = `${this.placeOf(record)}${column === undefined ? '' : `, column "${column}"`}: ${fault.message}`;
      const failure = new JobError(fault.code, message, { permanent: true });
      // The fault is in the file: a stack through the parser would only hide the message.
      failure.stack = `${fault.code}: ${message}`;
      return new BadRecord(failure, text.slice(record.start, record.end).trimEnd(), fatal);
    }
  }
}

export async function openText<Raw, Item, Layout>(
  location: string,
  encoding: string | undefined,
  position: Json | undefined,
  openFormat: FormatOpener<Raw, Item, Layout>,
): Promise<Cursor<Item>> {
  await reportSource(location);
  const saved = position as { mark: Mark; layout: Layout } | undefined;
  const file = await TextFile.open(location, encoding, saved?.mark);
  try {
    const { format, bodyStart } = await openFormat(file, saved?.layout);
    if (bodyStart) file.advance(bodyStart);
    return new TextCursor(file, format);
  } catch (error) {
    await file.close();
    throw error;
  }
}
