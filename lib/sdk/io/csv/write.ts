import { fileError } from '../address.js';
import type { WriteCsvOptions } from '../csv.js';
import type { Encoder } from '../writer.js';

/* Rows are joined here rather than by Papa Parse, whose `unparse` took a third of a step's time. */

/** Text that a spreadsheet would run. A signed number, however it is grouped, is no formula and must stay as it is. */
const FORMULA = /^(?![-+]?(?:[\d.,][\d.,'’ \u00a0\u202f]*(?:[eE][-+]?\d+)?%?)?$)(?:[\t\r]|\s*[-+=@])/;

function notWritable(message: string): Error {
  return fileError('NotWritable', message);
}

function valueText(column: string, value: unknown): string {
  if (value === null || value === undefined) return '';
  if (Number.isFinite(value) || typeof value === 'boolean' || typeof value === 'bigint') return String(value);
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
  const what =
    typeof value === 'number' ? value : value instanceof Date ? 'an invalid Date' : `of type ${typeof value}`;
  throw notWritable(`The field "${column}" is ${what}, which a CSV cell cannot hold. Make it text in process.`);
}

function asRow(item: unknown): Record<string, unknown> {
  if (typeof item === 'object' && item !== null && !(Symbol.iterator in item)) return item as Record<string, unknown>;
  throw notWritable('A CSV row must be a plain object, whose fields are its columns.');
}

function refuseOtherFields(row: Record<string, unknown>, columns: readonly string[]): void {
  let at = 0;
  for (const field in row) {
    if (field !== columns[at++] && !columns.includes(field) && row[field] !== undefined)
      throw notWritable(
        `The field "${field}" was not in the first row, so it has no column. Give writeCsv its columns.`,
      );
  }
}

function cellWriter(delimiter: string, escapeFormulas: boolean): (text: string) => string {
  const special = `["\\r\\n\\uFEFF${delimiter.replace(/[\\\]^-]/g, '\\$&')}]`;
  const needsQuotes = new RegExp(`${special}|^ | $`);
  const needsCare = new RegExp(`^[\\s+=@-]|${needsQuotes.source}`);
  return (text) => {
    if (!needsCare.test(text)) return text;
    const isFormula = escapeFormulas && FORMULA.test(text);
    return isFormula || needsQuotes.test(text) ? `"${isFormula ? "'" : ''}${text.replaceAll('"', '""')}"` : text;
  };
}

export function csvEncoder(options: WriteCsvOptions): Encoder {
  const { delimiter = ',', newline = '\n', header = true, bom = false, escapeFormulas = true } = options;
  const cell = cellWriter(delimiter, escapeFormulas);
  return (items, layout) => {
    let text = layout === undefined && bom ? '\uFEFF' : '';
    const before = layout as string[] | null | undefined;
    const columns = options.columns ?? before ?? (items.length > 0 ? Object.keys(asRow(items[0])) : undefined);
    if (!columns) return { text, layout: null };
    if (before && options.columns && String(before) !== String(columns))
      throw fileError('OutputChanged', `The file was begun with other columns: ${before.join(', ')}.`);
    if (columns.length === 0) throw notWritable('The first row has no fields, so the file would have no columns.');
    if (!before && header) text += columns.map(cell).join(delimiter) + newline;
    for (const item of items) {
      const row = asRow(item);
      if (!options.columns) refuseOtherFields(row, columns);
      let line = '';
      for (let at = 0; at < columns.length; at++) {
        const column = columns[at] as string;
        const value = row[column];
        if (at > 0) line += delimiter;
        line += cell(typeof value === 'string' ? value : valueText(column, value));
      }
      // An empty line would be no row at all to most readers.
      text += (line || '""') + newline;
    }
    return { text, layout: columns as string[] };
  };
}
