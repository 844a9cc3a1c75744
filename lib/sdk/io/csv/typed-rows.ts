import { fileError } from '../address.js';
import type { ReadCsvOptions } from '../csv.js';
import type { Schema } from '../options.js';
import { validate } from '../schema.js';
import { Fault } from '../text-cursor.js';
import { NumberReader, readBoolean, readDay, readInstant } from './cells.js';
import { type Layout, looseName } from './header.js';

/** The part of zod 4's description of a schema that says which type a field takes. */
interface Definition {
  type: string;
  format?: string;
  innerType?: Described;
  in?: Described;
  shape?: Record<string, Described>;
  values?: unknown[];
  entries?: Record<string, unknown>;
}

interface Described {
  def: Definition;
}

interface Field {
  name: string;
  type: string;
  mayBeMissing: boolean;
  mayBeNull: boolean;
}

function unwrap({ def }: Described, wrappers: string[] = []): { def: Definition; wrappers: string[] } {
  const inner = def.innerType ?? def.in;
  return inner ? unwrap(inner, [...wrappers, def.type]) : { def, wrappers };
}

function typeOf({ type, format, values, entries }: Definition): string {
  if (type === 'string') return format === 'date' ? 'day' : format ? 'token' : type;
  if (type !== 'literal' && type !== 'enum') return type;
  const first = typeof (values ?? Object.values(entries ?? {}))[0];
  return first === 'string' ? 'token' : first;
}

export function fieldsOf(schema: Schema): Field[] {
  const shape = 'def' in schema ? unwrap(schema as Described).def.shape : undefined;
  if (!shape) throw fileError('BadOption', 'The schema of readCsv must be a z.object() of zod 4.');
  return Object.entries(shape).map(([name, field]) => {
    const { def, wrappers } = unwrap(field);
    const mayBeMissing = wrappers.some((type) => ['optional', 'default', 'prefault', 'catch'].includes(type));
    return { name, type: typeOf(def), mayBeMissing, mayBeNull: wrappers.includes('nullable') };
  });
}

type Convert = (text: string) => unknown;

/** zod's own coercion would read an empty cell as 0 and "false" as true, so cells reach it with their type. */
function cellReader({ mayBeMissing, mayBeNull }: Field, convert: Convert | undefined): Convert {
  return (cell) => {
    const text = convert ? cell.trim() : cell;
    if (text !== '') return convert ? convert(text) : text;
    if (mayBeNull || mayBeMissing) return mayBeNull ? null : undefined;
    if (convert) throw new Fault('BadCell', 'the cell is empty.');
    return text;
  };
}

function columnOf(file: string, names: string[], fields: Field[], { name, mayBeMissing }: Field): number {
  if (names.includes(name)) return names.indexOf(name);
  const isFree = (column: string): boolean => !fields.some((field) => field.name === column);
  const alike = names.filter((column) => looseName(column) === looseName(name) && isFree(column));
  if (alike.length > 1)
    throw fileError('BadHeader', `${file}: "${alike[0]}" and "${alike[1]}" could both be "${name}".`);
  if (alike.length === 0 && !mayBeMissing)
    throw fileError('BadHeader', `${file} has no column "${name}". Its header has: ${names.join(', ')}.`);
  return names.indexOf(alike[0] as string);
}

export function typedRows(
  file: string,
  { names, delimiter }: Layout,
  schema: Schema,
  fields: Field[],
  { decimal, dateOrder }: ReadCsvOptions,
): (cells: string[]) => unknown {
  const numbers = new NumberReader(decimal, delimiter);
  const converters: Record<string, Convert> = {
    number: (text) => numbers.number(text),
    bigint: (text) => numbers.bigint(text),
    boolean: readBoolean,
    day: (text) => readDay(text, dateOrder),
    date: (text) => readInstant(text, dateOrder),
    token: (text) => text,
  };
  const known = fields
    .map((field) => ({
      key: field.name,
      at: columnOf(file, names, fields, field),
      read: cellReader(field, converters[field.type]),
    }))
    .filter(({ at }) => at >= 0);
  // The schema decides what becomes of the other columns: it may drop, keep or refuse them.
  const others = names
    .map((key, at) => ({ key, at, read: (cell: string): unknown => cell }))
    .filter(({ key, at }) => key !== '' && !known.some((column) => column.at === at));
  const columns = [...known, ...others];
  return (cells) => {
    const row: Record<string, unknown> = {};
    for (const { key, at, read } of columns) {
      try {
        row[key] = read(cells[at] as string);
      } catch (error) {
        if (error instanceof Fault) error.details.column = names[at];
        throw error;
      }
    }
    return validate(schema, row, (field) => {
      const at = columns.find(({ key }) => key === field)?.at;
      return at === undefined ? undefined : { column: names[at] as string, cell: cells[at] as string };
    });
  };
}
