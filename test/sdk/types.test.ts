import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, ROOT } from '../support/files.js';

const LINES = [
  "import { flow } from 'millrace';",
  "const f = flow('f');",
  "const a = f.job('a', { run: async () => ({ cents: 1, at: new Date() }) });",
  "const maybe = f.job('maybe', { when: () => true, run: () => 1 });",
  "f.job('right', { after: { a }, run: (ctx) => ctx.inputs.a.cents + ctx.inputs.a.at.length });",
  "f.job('list', { after: [a], run: (ctx) => ctx.inputs.a.cents });",
  "f.job('field', { after: { a }, run: (ctx) => ctx.inputs.a.euros }); // wrong",
  "f.job('parent', { run: (ctx) => ctx.inputs.a }); // wrong",
  "f.job('date', { after: { a }, run: (ctx) => ctx.inputs.a.at.getTime() }); // wrong",
  "f.job('skipped', { after: { maybe }, run: (ctx) => ctx.inputs.maybe + 1 }); // wrong",
  "f.job('clean', { after: { a }, always: true, run: (ctx) => ctx.inputs.a.cents }); // wrong",
  "f.fanOut('items', { split: () => [1], each: (item) => item.length }); // wrong",
];

test("a wrong use of a parent's output is a type error", () => {
  const compilerOptions = { rootDir: '/', typeRoots: [join(ROOT, 'node_modules/@types')] };
  const folder = folderWith({
    'flows.mts': LINES.join('\n'),
    'tsconfig.json': JSON.stringify({ extends: join(ROOT, 'tsconfig.json'), compilerOptions, include: ['flows.mts'] }),
  });
  const { stdout } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), ['--noEmit'], { cwd: folder, encoding: 'utf8' });
  const places = [...stdout.matchAll(/^(\S+\(\d+),/gm)].map(([, place]) => place);
  expect(places, stdout).toEqual(LINES.flatMap((line, at) => (line.endsWith('// wrong') ? `flows.mts(${at + 1}` : [])));
});
