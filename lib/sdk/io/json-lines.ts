import { type Address, locate } from './address.js';
import { checkOptions, isSchema, isText, type Schema, withSchema } from './options.js';
import { type Reader, readerOf } from './reader.js';
import { type FileWriter, fileWriter, type Target } from './writer.js';

export interface ReadJsonLinesOptions<Item = unknown> {
  schema?: Schema<Item>;
  /** @default 'utf-8' */
  encoding?: string;
}

/** Streams the values of a file that has one JSON value on each line. */
export function readJsonLines<Item = unknown>(
  file: Address,
  optionsOrSchema: ReadJsonLinesOptions<Item> | Schema<Item> = {},
): Reader<Item> {
  const options = withSchema<ReadJsonLinesOptions>(optionsOrSchema);
  checkOptions('readJsonLines', options, { schema: isSchema, encoding: isText });
  const location = locate(file);
  return readerOf({
    kind: 'readJsonLines',
    location,
    open: async (position) => (await import('./json-lines-format.js')).openJsonLines<Item>(location, options, position),
  });
}

/** A chunk step's `write`. After any crash and restart, the file holds each item exactly once. */
export function writeJsonLines<Ctx>(file: Target<Ctx>, options: Record<string, never> = {}): FileWriter<unknown, Ctx> {
  checkOptions('writeJsonLines', options, {});
  return fileWriter(file, async () => (await import('./json-lines-format.js')).encodeJsonLines);
}
