import { readFile } from 'node:fs/promises';
import { locate } from './address.js';
import { reportSource } from './sources.js';

/** Streams a CSV file's rows as objects keyed by its header. */
export async function* readCsv(file: string | URL): AsyncGenerator<Record<string, string>> {
  await reportSource(locate(file));
  const { default: Papa } = await import('papaparse');
  const text = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  const { data, errors } = Papa.parse<Record<string, string>>(text, { header: true, skipEmptyLines: 'greedy' });
  const error = errors.find(({ type }) => type !== 'Delimiter');
  if (error) throw new Error(`${file}, row ${(error.row ?? 0) + 1}: ${error.message}`);
  yield* data;
}
