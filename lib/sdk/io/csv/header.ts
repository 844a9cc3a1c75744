import { fileError } from '../address.js';
import type { ReadCsvOptions } from '../csv.js';
import { FILE_LIMITS } from '../limits.js';
import { countBreaks } from '../text-cursor.js';
import type { Block, Mark, Newline, TextFile } from '../text-file.js';
import { BROKEN_QUOTES, type Dialect, isBlank, rowSplitter } from './rows.js';

/* Finds a file's delimiter and header. Where the file leaves a doubt, it is refused with the option that settles it. */

export interface Layout extends Dialect {
  /** Trimmed, and empty for a column with no name. */
  names: string[];
  /** It was typed with a space after each delimiter, which is no part of the cell. */
  spaced: boolean;
}

interface Row {
  cells: string[];
  filled: string[];
  end: number;
  followsGap: boolean;
}

/** The start of the file, as one delimiter would split it. */
interface Reading {
  delimiter: string;
  header: Row;
  titles: Row[];
  /** The share of the rows below the header that are as wide as it is. */
  fit: number;
  spaced: boolean;
}

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = FILE_LIMITS.rowsAboveHeader + 50;
const SEP_LINE = /^"?sep=([^"\r\n])"?[,;\t]*(?:\r*\n|\r)/i;

/** Column names match a schema's fields whatever their case and separators. */
export function looseName(name: string): string {
  return name
    .normalize('NFC')
    .toLowerCase()
    .replace(/[\s_-]+/g, '');
}

function sample(text: string, dialect: Dialect, isLast: boolean): Row[] {
  const rows: Row[] = [];
  let followsGap = false;
  rowSplitter(dialect)(text, isLast, (cells, end) => {
    if (cells && rows.length < SAMPLE_ROWS)
      rows.push({ cells, filled: cells.filter((cell) => !isBlank(cell)), end, followsGap });
    followsGap = !cells;
  });
  return rows;
}

const isValue = (cell: string): boolean => /^\s*[-+]?\d[\d\s.,:/-]*$/.test(cell);

/** A title is narrower than the header, and has one cell, is a comment, or is set off by an empty row. */
function findHeader(rows: Row[], fields: string[]): number {
  const candidates = rows.slice(0, FILE_LIMITS.rowsAboveHeader);
  const named = candidates.findIndex(({ filled }) => fields.every((field) => filled.map(looseName).includes(field)));
  if (fields.length > 0 && named >= 0) return named;
  const found = candidates.findIndex(({ filled, followsGap }, at) => {
    const above = candidates.slice(0, at);
    if (at === 0 || filled.length < 2 || above.some((row) => row.filled.length >= filled.length)) return false;
    const isTitle = (row: Row): boolean => row.filled.length <= 1 || row.cells[0]?.startsWith('#') === true;
    const below = rows.slice(at + 1);
    const headsTable = below.filter(({ cells }) => cells.length >= filled.length).length * 2 > below.length;
    const isSetOff = followsGap && (headsTable || below.length === 0) && !filled.some(isValue);
    // A period such as 2027 may name a column, but not the first, and not below a row that could be the header.
    if (above.every(isTitle)) return isSetOff || (headsTable && !isValue(filled[0] as string));
    // Rows of several cells could be the table itself, unless they start with labels and the values begin below.
    const areLabelled = above.every((row) => !isValue(row.filled[0] ?? ''));
    return isSetOff && areLabelled && below.some((row) => row.filled.some(isValue));
  });
  return Math.max(found, 0);
}

function readWith(delimiter: string, rows: Row[], at: number): Reading[] {
  const header = rows[at];
  if (!header) return [];
  const below = rows.slice(at + 1);
  const fitting = below.filter(({ cells }) => cells.length === header.cells.length).length;
  const isSpaced = ({ cells }: Row): boolean =>
    cells.slice(1).filter((cell) => cell[0] === ' ').length * 2 >= cells.length;
  const spaced = isSpaced(header) && below.filter(isSpaced).length * 2 >= below.length;
  return [{ delimiter, header, titles: rows.slice(0, at), fit: below.length > 0 ? fitting / below.length : 1, spaced }];
}

function choose(name: string, readings: Reading[]): Reading | undefined {
  const [best, second] = readings
    .filter(({ header }) => header.cells.length > 1)
    .sort((a, b) => b.fit - a.fit || b.header.cells.length - a.header.cells.length);
  if (best && second?.fit === best.fit && second.header.cells.length === best.header.cells.length) {
    const both = [best, second].map(({ delimiter }) => JSON.stringify(delimiter)).join(' or at ');
    throw fileError('AmbiguousDelimiter', `${name} can be split at ${both}. Give readCsv the delimiter.`);
  }
  return best ?? readings[0];
}

function checkNames(place: string, names: string[]): void {
  const twice = names.find((name, at) => name !== '' && names.indexOf(name) < at);
  if (twice !== undefined) throw fileError('BadHeader', `${place}: two columns are named "${twice}".`);
  if (names.includes('__proto__')) throw fileError('BadHeader', `${place}: a column cannot be named "__proto__".`);
}

function lineStart(text: string, newline: Newline, line: number): number | undefined {
  let at = 0;
  for (let passed = 1; passed < line; passed++) {
    at = text.indexOf(newline, at) + 1;
    if (at === 0) return undefined;
  }
  return at;
}

type Head = { layout: Layout; bodyStart: Mark };

/** Undefined if the block does not hold the header. */
function readHead(name: string, block: Block, options: ReadCsvOptions, fields: string[]): Head | undefined {
  const { text, isLast } = block;
  if (/^[^\r\n]*\0/.test(text)) {
    const advice = "Export a workbook as CSV, unpack an archive, or give the encoding, such as 'utf-16le'.";
    throw fileError('BadEncoding', `${name} is not text in this encoding. ${advice}`);
  }
  const newline = /^[^\r\n]*\r+(?:[^\r\n]|$)/.test(text.replace(/"[^"]*"/g, '_')) ? '\r' : '\n';
  const bom = text.startsWith('\uFEFF') ? 1 : 0;
  const sep = SEP_LINE.exec(text.slice(bom));
  const { headerLine = 1, columns, delimiter = sep?.[1] } = options;
  const start = headerLine > 1 ? lineStart(text, newline, headerLine) : bom + (sep?.[0].length ?? 0);
  if (start === undefined) return undefined;
  const readingsWith = (delimiter: string): Reading[] => {
    const rows = sample(text.slice(start), { delimiter, newline }, isLast);
    return readWith(delimiter, rows, options.headerLine || columns ? 0 : findHeader(rows, fields));
  };
  const reading = choose(name, (delimiter ? [delimiter] : DELIMITERS).flatMap(readingsWith));
  const lineAt = (end: number): number => 1 + countBreaks(text, newline, 0, end);
  const head = (names: string[], end: number): Head => ({
    layout: { delimiter: reading?.delimiter ?? ',', newline, names, spaced: reading?.spaced ?? false },
    bodyStart: block.markAt(end, lineAt(end), newline),
  });
  if (columns) return reading || isLast ? head([...columns], start === bom ? 0 : start) : undefined;
  if (!reading) return undefined;

  const { header, titles } = reading;
  const place = `${name}, line ${lineAt(start + header.end - 1)}`;
  if (header.cells === BROKEN_QUOTES) throw fileError('BadQuotes', `${place}: the header's quotes do not pair up.`);
  const names = header.cells.map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
  checkNames(place, names);
  if (titles.length > 0) console.warn(`${place} is the header; what is above it is taken for a title.`);
  return head(names, start + header.end);
}

/** `fields` are the columns that the header must have, if a schema names any. */
export async function findHead(file: TextFile, options: ReadCsvOptions, fields: string[]): Promise<Head> {
  if (options.columns) checkNames('columns', [...options.columns]);
  for (;;) {
    const block = await file.read();
    // A header that is found among a few rows is a poor guess, so the bad byte is reported first.
    if (block.isCutShort && (block.text.match(/\n|\r(?!\n)/g)?.length ?? 0) < 3) throw file.encodingError(block);
    const head = readHead(file.name, block, options, fields.map(looseName));
    if (head) return head;
    if (block.isCutShort) throw file.encodingError(block);
    if (block.isLast) throw fileError('BadHeader', `${file.name} has no header: there are no rows where it should be.`);
  }
}
