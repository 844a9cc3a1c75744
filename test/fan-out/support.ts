import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listSubtasks, restartRun, showSubtask } from '../../lib/api/operations/index.js';
import { openEngine, until } from '../support/engine.js';
import { folderWith } from '../support/files.js';

/** Files through which a test and its flow's threads see each other. `prelude` gives the flow their side. */
export function channel() {
  const folder = folderWith();
  const noted = (name = 'ran') =>
    existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1) : [];
  return {
    folder,
    noted,
    set: (flag: string, text = '') => writeFileSync(join(folder, flag), text),
    clear: (flag: string) => rmSync(join(folder, flag)),
    prelude: `
      const at = (name) => ${JSON.stringify(folder)} + '/' + name;
      const note = (text, name = 'ran') => fs.appendFileSync(at(name), text + '\\n');
      const has = (flag) => fs.existsSync(at(flag));
      const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
      const waitFor = async (flag, signal) => { while (!has(flag)) { signal?.throwIfAborted(); await sleep(5); } };
      const range = (length) => Array.from({ length }, (_, n) => n);
      const all = async (results) => { const list = []; for await (const one of results) list.push(one); return list; };
      const sum = async (results) => { note('reduce', 'reduced'); return (await all(results)).reduce((total, { result = 0 }) => total + result, 0); };
      export const f = flow('f');`,
  };
}

/** Calls on the job "each" of the flow "f". */
export function withSubtasks(engine) {
  const subtasks = async (run: string, filter = {}) =>
    (await engine.call(listSubtasks, { run, job: 'each', limit: 10_000, ...filter })).items;
  return {
    ...engine,
    subtasks,
    on: (operation, run: string, input = {}) => engine.call(operation, { run, job: 'each', ...input }),
    subtask: (run: string, id: string) => engine.call(showSubtask, { run, job: 'each', id }),
    /** Each subtask as `id STATUS attempts`. */
    brief: async (run: string) =>
      (await subtasks(run)).map(({ id, status, attempts }) => `${id} ${status} ${attempts}`),
    restart: async (run: string, options = {}) => engine.ended((await engine.call(restartRun, { run, ...options })).id),
  };
}

/** An engine with the flow "f", whose job "each" is a fan-out with these options. `more` is code that follows it. */
export async function fanOutWith(options: string, more = '', engineOptions = {}) {
  const files = channel();
  const engine = withSubtasks(openEngine(engineOptions));
  const source = `${files.prelude}\nconst each = f.fanOut('each', { ${options} });\n${more}`;
  await engine.register(source);
  return { ...engine, ...files, source, started: (count: number) => until(() => files.noted().length >= count) };
}
