import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { ROOT } from '../support/files.js';

/** Data that others made. It is kept beside the checkout. */
export function sharedData(path: string) {
  return resolve(ROOT, process.env.MILLRACE_SHARED_DATA ?? '../shared/data', path);
}

export function sharedRows(path: string) {
  return readFileSync(sharedData(path), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}
