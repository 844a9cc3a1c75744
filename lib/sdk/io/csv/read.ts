import type { Json } from '../../../model/json.js';
import type { ReadCsvOptions } from '../csv.js';
import type { Cursor } from '../reader.js';
import { quoted } from '../schema.js';
import { Fault, openText, type TextFormat } from '../text-cursor.js';
import { findHead, type Layout } from './header.js';
import { BROKEN_QUOTES, isBlank, rowSplitter } from './rows.js';
import { fieldsOf, typedRows } from './typed-rows.js';

const count = (cells: number): string => `${cells} cell${cells === 1 ? '' : 's'}`;

function rowChecker({ names }: Layout): (cells: string[]) => void {
  const needed = names.findLastIndex((name) => name !== '') + 1;
  // Tools such as pandas leave the first column, their index, without a name.
  const unnamed = [...names.keys()].filter((at) => at > 0 && names[at] === '');
  return (cells) => {
    if (cells === BROKEN_QUOTES) {
      const message =
        'a quoted cell is not closed, or has text after its closing quote. A quote inside one is written "".';
      throw new Fault('BadQuotes', message, { fatal: true });
    }
    if (cells.length < needed || cells.length > names.length)
      throw new Fault('RaggedRow', `the row has ${count(cells.length)}, but the header has ${names.length}.`);
    for (const at of unnamed) {
      if (isBlank(cells[at] ?? '')) continue;
      const why = `${quoted(cells[at] as string)} is in column ${at + 1}, which has no name`;
      throw new Fault('RaggedRow', `${why}. If the wrong line was taken for the header, give readCsv the headerLine.`);
    }
    if (cells[0]?.includes(names[0] as string) && needed > 1 && cells.every((cell, at) => cell.trim() === names[at]))
      throw new Fault('RepeatedHeader', 'the header stands here again, as when two files are joined.');
  };
}

/** After a space, a quote does not open a quoted cell for the parser, so it is taken off here. */
function unspaced(cell: string): string {
  if (!cell.startsWith(' "')) return cell.startsWith(' ') ? cell.slice(1) : cell;
  const inner = /^ "((?:[^"]|"")*)"$/.exec(cell)?.[1];
  if (inner === undefined)
    throw new Fault('BadQuotes', `remove the space before the quote in ${quoted(cell)}.`, { fatal: true });
  return inner.replaceAll('""', '"');
}

function plainRows({ names }: Layout): (cells: string[]) => unknown {
  return (cells) => {
    const row: Record<string, string> = {};
    for (let at = 0; at < names.length; at++) {
      const name = names[at] as string;
      if (name !== '' || cells[at]?.trim()) row[name] = cells[at] as string;
    }
    return row;
  };
}

export function openCsv<Row>(
  location: string,
  options: ReadCsvOptions,
  position: Json | undefined,
): Promise<Cursor<Row>> {
  const { schema, encoding } = options;
  return openText(location, encoding, position, async (file, saved: Layout | undefined) => {
    const fields = schema ? fieldsOf(schema) : [];
    const required = fields.filter(({ mayBeMissing }) => !mayBeMissing).map(({ name }) => name);
    const head = saved ? undefined : await findHead(file, options, required);
    const layout = saved ?? (head?.layout as Layout);
    const splitRows = rowSplitter(layout);
    const check = rowChecker(layout);
    const build = schema ? typedRows(file.name, layout, schema, fields, options) : plainRows(layout);
    // With no header, the byte order mark is still in front of the first row.
    const mayHaveBom = options.columns !== undefined;
    const format: TextFormat<string[], Row> = {
      layout,
      split(text, isLast, found) {
        if (!mayHaveBom || !text.startsWith('\uFEFF')) return splitRows(text, isLast, found);
        splitRows(text.slice(1), isLast, (cells, end) => found(cells, end + 1));
      },
      convert(raw) {
        const cells = layout.spaced && raw !== BROKEN_QUOTES ? raw.map(unspaced) : raw;
        check(cells);
        return build(cells) as Row;
      },
    };
    return { format, ...(head && { bodyStart: head.bodyStart }) };
  });
}
