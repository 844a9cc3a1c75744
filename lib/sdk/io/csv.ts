import { type Address, locate } from './address.js';
import { checkOptions, isDelimiter, isFlag, isNames, isSchema, isText, type Schema, withSchema } from './options.js';
import { type Reader, readerOf } from './reader.js';
import { type FileWriter, fileWriter, type Target } from './writer.js';

/** The options of `readCsv`. */
export interface ReadCsvOptions<Row = unknown> {
  /** A zod object. Cells become the numbers, dates and booleans that it asks for, and a bad one names its place. */
  schema?: Schema<Row>;
  /** @default 'utf-8' */
  encoding?: string;
  /** @default the comma, semicolon, tab or bar that the file uses */
  delimiter?: string;
  /** The line that holds the header, counted from 1. @default the first that is not a title */
  headerLine?: number;
  /** Names for the columns of a file that has no header. */
  columns?: readonly string[];
  /** Settles what `1,234` and `1.234` mean. */
  decimal?: '.' | ',';
  /** Settles what `01/02/2027` means. */
  dateOrder?: 'dmy' | 'mdy';
}

/** Streams a CSV file's rows as objects keyed by its header. */
export function readCsv<Row = Record<string, string>>(
  file: Address,
  optionsOrSchema: ReadCsvOptions<Row> | Schema<Row> = {},
): Reader<Row> {
  const options = withSchema<ReadCsvOptions>(optionsOrSchema);
  checkOptions('readCsv', options, {
    schema: isSchema,
    encoding: isText,
    delimiter: isDelimiter,
    headerLine: (line: number) => Number.isInteger(line) && line > 0,
    columns: isNames,
    decimal: (mark) => mark === '.' || mark === ',',
    dateOrder: (order) => order === 'dmy' || order === 'mdy',
  });
  const location = locate(file);
  return readerOf({
    kind: 'readCsv',
    location,
    open: async (position) => (await import('./csv/read.js')).openCsv<Row>(location, options, position),
  });
}

/** The options of `writeCsv`. */
export interface WriteCsvOptions {
  /** The fields to write, in order. @default those of the first row; a later row may have no others */
  columns?: readonly string[];
  /** @default ',' */
  delimiter?: string;
  /** @default '\n' */
  newline?: '\n' | '\r\n';
  /** @default true */
  header?: boolean;
  /** Starts the file with a byte order mark, without which Excel does not read it as UTF-8. @default false */
  bom?: boolean;
  /** Puts `'` before text that a spreadsheet would run as a formula. Numbers are left alone. @default true */
  escapeFormulas?: boolean;
}

/** A chunk step's `write`. After any crash and restart, the file holds each row exactly once. */
export function writeCsv<Ctx>(file: Target<Ctx>, options: WriteCsvOptions = {}): FileWriter<object, Ctx> {
  checkOptions('writeCsv', options, {
    columns: isNames,
    delimiter: isDelimiter,
    newline: (text) => text === '\n' || text === '\r\n',
    header: isFlag,
    bom: isFlag,
    escapeFormulas: isFlag,
  });
  return fileWriter(file, async () => (await import('./csv/write.js')).csvEncoder(options));
}
