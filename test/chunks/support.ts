import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runStep } from '../../lib/sdk/chunk-step/step.js';
import { folderWith } from '../support/files.js';

export const CHUNK_IMPORTS = `import { readCursor, readJsonLines, writeCsv, writeJsonLines } from 'millrace';
  const upTo = (n) => Array.from({ length: n }, (_, at) => at + 1);
  const note = (ctx, name, value) => fs.appendFileSync(ctx.params.dir + '/' + name, value + '\\n');
  const has = (ctx, name) => fs.existsSync(ctx.params.dir + '/' + name);\n`;

export const upTo = (n: number) => Array.from({ length: n }, (_, at) => at + 1);

export function linesOf(...path: string[]) {
  return readFileSync(join(...path), 'utf8')
    .split('\n')
    .slice(0, -1);
}

export function fileWith(content: string | Uint8Array, name = 'in.csv') {
  return join(folderWith({ [name]: content }), name);
}

export async function all<T>(items: AsyncIterable<T>) {
  const list: T[] = [];
  for await (const item of items) list.push(item);
  return list;
}

/** Runs a step in this thread, against a store that keeps the last checkpoint. Each call is one attempt. */
export function attempts() {
  const stored = { progress: undefined, state: '{}', skips: [], counts: undefined };
  const save = async ({ progress, state, skips, counts }) => {
    Object.assign(stored, { progress: structuredClone(progress), state, counts, skips: [...stored.skips, ...skips] });
    return false;
  };
  const attempt = async (options, saveWith = save, workspace = '/none') => {
    const ctx = {
      key: 'job',
      state: JSON.parse(stored.state),
      signal: new AbortController().signal,
      log() {},
      workspace,
    };
    return (await runStep(options, ctx, structuredClone(stored.progress), saveWith))?.output;
  };
  return { stored, save, attempt };
}
