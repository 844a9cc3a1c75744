import Papa from 'papaparse';
import { fileError } from '../address.js';
import type { WriteCsvOptions } from '../csv.js';
import type { Encoder } from '../writer.js';

/** Text that a spreadsheet would run. A signed number, however it is grouped, is no formula and must stay as it is. */
const FORMULA = /^(?![-+]?(?:[\d.,][\d.,'’ \u00a0\u202f]*(?:[eE][-+]?\d+)?%?)?$)(?:[\t\r]|\s*[-+=@])/;

function notWritable(message: string): Error {
  return fileError('NotWritable', message);
}

/** Papa Parse would write these as "[object Object]", "NaN" or nothing. */
function checkCell(column: string, value: unknown): void {
  if (typeof value === 'number' ? Number.isFinite(value) : value === null || typeof value !== 'object') {
    if (typeof value !== 'function' && typeof value !== 'symbol') return;
  }
  if (value instanceof Date && !Number.isNaN(value.getTime())) return;
  const what =
    typeof value === 'number' ? value : value instanceof Date ? 'an invalid Date' : `of type ${typeof value}`;
  throw notWritable(`The field "${column}" is ${what}, which a CSV cell cannot hold. Make it text in process.`);
}

function asRow(item: unknown): Record<string, unknown> {
  if (typeof item === 'object' && item !== null && !(Symbol.iterator in item)) return item as Record<string, unknown>;
  throw notWritable('A CSV row must be a plain object, whose fields are its columns.');
}

function cellsOf(item: unknown, columns: readonly string[], isPicked: boolean): unknown[] {
  const row = asRow(item);
  const cells = columns.map((column) => {
    const value = row[column];
    if (typeof value !== 'string') checkCell(column, value);
    return value;
  });
  if (isPicked) return cells;
  let at = 0;
  for (const field in row) {
    if (field !== columns[at++] && !columns.includes(field) && row[field] !== undefined)
      throw notWritable(
        `The field "${field}" was not in the first row, so it has no column. Give writeCsv its columns.`,
      );
  }
  return cells;
}

export function csvEncoder(options: WriteCsvOptions): Encoder {
  const { delimiter = ',', newline = '\n', header = true, bom = false, escapeFormulas = true } = options;
  const config = { delimiter, newline, escapeFormulae: escapeFormulas && FORMULA };
  return (items, layout) => {
    const start = layout === undefined && bom ? '\uFEFF' : '';
    const before = layout as string[] | null | undefined;
    const columns = options.columns ?? before ?? (items.length > 0 ? Object.keys(asRow(items[0])) : undefined);
    if (!columns) return { text: start, layout: null };
    if (before && options.columns && String(before) !== String(columns))
      throw fileError('OutputChanged', `The file was begun with other columns: ${before.join(', ')}.`);
    const rows = items.map((item) => cellsOf(item, columns, options.columns !== undefined));
    if (!before && header) rows.unshift([...columns]);
    return { text: start + (rows.length > 0 ? Papa.unparse(rows, config) + newline : ''), layout: columns as string[] };
  };
}
