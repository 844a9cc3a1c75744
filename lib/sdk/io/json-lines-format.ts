import { messageOf } from '../../model/errors.js';
import { encodeJson, type Json } from '../../model/json.js';
import { fileError } from './address.js';
import type { ReadJsonLinesOptions } from './json-lines.js';
import { FILE_LIMITS } from './limits.js';
import type { Cursor } from './reader.js';
import { validate } from './schema.js';
import { Fault, openText, type TextFormat } from './text-cursor.js';
import type { Encoder } from './writer.js';

const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;

/** JSON.parse would round an id such as 9007199254740993 to its neighbour. */
function refuseRounding(line: string): void {
  for (const [token] of line.matchAll(STRING_OR_NUMBER)) {
    if (/^-?\d+$/.test(token) && String(Number(token)) !== token && !Number.isSafeInteger(Number(token)))
      throw new Fault('BadRow', `${token} has too many digits for a number; write it in quotes.`);
  }
}

function parseLine(line: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch (error) {
    const isSpread = /^(?:\[\s*\{?|\{)$/.test(line);
    const why = isSpread ? 'the value goes on below, but JSON Lines has each value on one line' : messageOf(error);
    throw new Fault('BadRow', `not a JSON value: ${why}.`, { fatal: isSpread });
  }
  if (/\d{16}/.test(line)) refuseRounding(line);
  return value;
}

export function openJsonLines<Item>(
  location: string,
  { schema, encoding }: ReadJsonLinesOptions,
  position: Json | undefined,
): Promise<Cursor<Item>> {
  return openText(location, encoding, position, async (file, saved: TextFormat<string, Item>['layout'] | undefined) => {
    const layout = saved ?? { newline: /^[^\r\n]*\r+[^\r\n]/.test((await file.read()).text) ? '\r' : '\n' };
    const format: TextFormat<string, Item> = {
      layout,
      split(text, isLast, found) {
        for (let start = 0; start < text.length; ) {
          const end = text.indexOf(layout.newline, start) + 1 || (isLast ? text.length : 0);
          if (end === 0) return;
          found(text.slice(start, end).trim() || undefined, end);
          start = end;
        }
      },
      convert: (line) => (schema ? validate(schema, parseLine(line)) : parseLine(line)) as Item,
    };
    return { format };
  });
}

export const encodeJsonLines: Encoder = (items) => {
  let text = '';
  for (const item of items) {
    const line = encodeJson(item, 'item', FILE_LIMITS.recordBytes);
    if (line === undefined) throw fileError('NotStorable', 'item is undefined, which JSON cannot hold');
    text += `${line}\n`;
  }
  return { text, layout: null };
};
