import { suggest } from '../../model/suggest.js';
import { fileError } from './address.js';

/** A zod schema. It is described by shape so that any copy of zod 4 fits. */
export interface Schema<Item = unknown> {
  parse(input: unknown): Item;
  safeParse(input: unknown): { data?: unknown; error?: { issues: { path: PropertyKey[]; message: string }[] } };
}

/** Lets a schema stand where the options do. */
export function withSchema<Options extends { schema?: Schema }>(given: Options | Schema): Options {
  return ('safeParse' in given ? { schema: given } : given) as Options;
}

/** Nothing may have type-checked the call, and a misspelt option must not pass in silence. */
export function checkOptions(name: string, options: object, known: Record<string, (value: never) => boolean>): void {
  for (const [option, value] of Object.entries(options)) {
    const isValid = Object.hasOwn(known, option) ? known[option] : undefined;
    if (!isValid)
      throw fileError('BadOption', `${name} has no option "${option}". ${suggest(option, Object.keys(known))}`);
    if (value !== undefined && !isValid(value as never))
      throw fileError('BadOption', `${name} cannot take ${JSON.stringify(value)} as its ${option}.`);
  }
}

export const isText = (value: unknown): boolean => typeof value === 'string';
export const isFlag = (value: unknown): boolean => typeof value === 'boolean';
export const isNames = (value: unknown): boolean => Array.isArray(value) && value.length > 0 && value.every(isText);
export const isDelimiter = (value: unknown): boolean => typeof value === 'string' && /^[^"\r\n\uFEFF]+$/.test(value);
export const isSchema = (value: Partial<Schema> | null): boolean => typeof value?.safeParse === 'function';
