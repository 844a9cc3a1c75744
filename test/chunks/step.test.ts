import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readCsv, readCursor, writeCsv, writeJsonLines } from '../../lib/sdk/index.js';
import { folderWith } from '../support/files.js';
import { attempts, fileWith, linesOf, upTo } from './support.js';

const ignore = () => {};
const failAt = (bad) => (item) => {
  if (item === bad || item.n === String(bad)) throw new Error('no');
  return item;
};

test('a retry that works writes the item once', async () => {
  let calls = 0;
  const written = [];
  const process = (item) => (++calls < 3 ? failAt(1)(item) : item);
  await attempts().attempt({ read: () => [1], process, write: (items) => written.push(...items), retryLimit: 3 });
  expect([calls, written]).toEqual([3, [1]]);
});

test('skip rules match classes, codes and causes', async () => {
  const errors = [new RangeError('a'), new Error('b', { cause: { code: 'Known' } }), new TypeError('c')];
  const { attempt, stored } = attempts();
  const process = (at) => Promise.reject(errors[at]);
  const options = { read: () => [0, 1, 2], process, write: ignore, size: 1, skipLimit: 9, skip: [RangeError, 'Known'] };
  await expect(attempt(options)).rejects.toMatchObject({ code: 'TypeError', message: 'Item 3: c' });
  expect(stored.skips.map(({ error }) => error.message)).toEqual(['a', 'b']);
});

test.each([
  [
    'a generator that threw',
    {
      read: function* () {
        yield 1;
        throw new Error('connection lost');
      },
    },
    'connection lost',
  ],
  ['a forgotten return', { process: ignore }, '`process` returned nothing'],
  ['a writer that is never called', { write: () => writeCsv('unused.csv') }, 'did not call it'],
  ['a path in place of a reader', { read: () => 'in.csv' }, '`read` must return a reader'],
  ['a cursor that does not move', { read: () => readCursor({ after: () => [1, 2], position: (n) => n }) }, 'twice'],
  ['an open quote', { read: () => readCsv(fileWith('a,b\n1,"x\n2,y\n')) }, 'not closed'],
])('%s is never skipped', async (_, options, message) => {
  const step = { read: () => [1], write: ignore, skipLimit: 99, ...options };
  await expect(attempts().attempt(step)).rejects.toThrow(message);
});

test('a file may be mended past the saved position, and not before it', async () => {
  const text = 'n\n1\n2\n3\n4\n5';
  const file = fileWith(text);
  const out = join(folderWith(), 'new/out.csv');
  const { attempt } = attempts();
  const step = { read: () => readCsv(file), process: failAt(4), write: writeCsv(out), size: 2 };
  await expect(attempt(step)).rejects.toThrow('in.csv, line 5: no');
  for (const changed of [text.replace('2', '7'), text.replace('1\n', ''), 'n\n', text.replace('n', 'm')]) {
    writeFileSync(file, changed);
    await expect(attempt(step)).rejects.toThrow('in.csv has changed above line 4');
  }
  writeFileSync(file, text.replace('4', '40\n41'));
  await expect(attempt({ ...step, write: writeCsv(`${out}2`) })).rejects.toThrow('is not where the first rows went');
  writeFileSync(out, 'n\n1\n9\n');
  await expect(attempt(step)).rejects.toThrow('no longer holds what was written to it');
  writeFileSync(out, 'n\n1\n2\nhalf a ro');
  expect(await attempt(step)).toEqual({ read: 6, written: 6, filtered: 0, skipped: 0 });
  expect(linesOf(out)).toEqual(['n', '1', '2', '3', '40', '41', '5']);
  expect(readdirSync(join(out, '..'))).toEqual(['out.csv']);
});

test('a file in the workspace is resumed wherever the workspace now lies', async () => {
  const [here, there] = [folderWith(), folderWith()];
  const { attempt, save } = attempts();
  const step = { read: () => upTo(4), write: writeJsonLines((ctx) => join(ctx.workspace, 'out')), size: 2 };
  await expect(attempt({ ...step, process: failAt(3) }, save, here)).rejects.toThrow('no');
  await expect(attempt(step, save, there)).rejects.toThrow('is gone');
  cpSync(here, there, { recursive: true });
  await attempt(step, save, there);
  expect(linesOf(there, 'out').map(Number)).toEqual(upTo(4));
});

test('a last line that has grown is a change before the position', async () => {
  const file = fileWith('n\n1\n2');
  const { attempt, save } = attempts();
  const step = { read: () => readCsv(file), write: ignore, size: 2 };
  await attempt(step, (checkpoint) => save(checkpoint).then(() => true));
  appendFileSync(file, '5\n');
  await expect(attempt(step)).rejects.toThrow('has changed above line 4');
});

test('an iterable resumes by count, unless its first items have changed', async () => {
  const written = [];
  const { attempt } = attempts();
  const step = { write: (items) => written.push(...items), size: 2 };
  await expect(attempt({ ...step, read: () => upTo(5), process: failAt(4) })).rejects.toThrow('Item 4: no');
  await expect(attempt({ ...step, read: () => [3, 4, 5] })).rejects.toThrow('The first 2 items');
  await attempt({ ...step, read: () => upTo(5) });
  expect(written).toEqual(upTo(5));
});

test('a cursor resumes after its position, over rows that drop out once they are handled', async () => {
  const open = new Set(upTo(9));
  const after = (last = 0) => [...open].filter((id) => id > last).slice(0, 4);
  const write = (ids) => ids.map((id) => open.delete(id));
  const step = { read: () => readCursor({ after, position: (id) => id }), write, size: 3 };
  const { attempt } = attempts();
  await expect(attempt({ ...step, process: failAt(8) })).rejects.toThrow('no');
  expect([await attempt(step), open.size]).toMatchObject([{ read: 9, written: 9 }, 0]);
});

test('each item has its own key, which a restart keeps', async () => {
  const keys = [];
  const { attempt } = attempts();
  const process = (_, ctx) => ctx.key;
  const write = (items, ctx) => {
    expect(ctx.keys).toEqual(items);
    if (keys.push(...items) === 4) throw new Error('no');
  };
  await expect(attempt({ read: () => ['a', 'a', 'a', 'a'], process, write, size: 2 })).rejects.toThrow('Items 3 to 4');
  await attempt({ read: () => ['a', 'a', 'a', 'a'], process, write, size: 1 });
  expect(new Set(keys).size).toBe(4);
  expect(keys.slice(4)).toEqual(keys.slice(2, 4));
});

test("removing a row never gives one item another's key", async () => {
  for (const id of [undefined, (item) => item]) {
    const owners = new Map();
    const process = (item, { key }) => {
      owners.set(key, new Set(owners.get(key)).add(item));
      return item;
    };
    const { attempt } = attempts();
    const step = { process, id, write: (items) => items.map(failAt('b')) };
    await expect(attempt({ ...step, read: () => ['a', 'b', 'c'] })).rejects.toThrow('no');
    const again = attempt({ ...step, read: () => ['a', 'c'] });
    await (id ? again : expect(again).rejects.toThrow('Item 3 was given its ctx.key before the step failed'));
    expect([...owners.values()].map((items) => [...items])).toEqual([['a'], ['b'], ['c']]);
  }
});

test.each(['process', 'write'])('a total that %s keeps in ctx.state counts each item once', async (where) => {
  const add = (items, { state }) => Object.assign(state, { total: items.reduce((a, b) => a + b, state.total ?? 0) });
  const step = (bad) => ({
    read: () => upTo(8),
    process: (item, ctx) => {
      if (where === 'process') add([item], ctx);
      return item;
    },
    write: (items, ctx) => [where === 'write' && add(items, ctx), items.map(failAt(bad))],
    size: 4,
    skipLimit: 1,
    skip: () => tries++ === 0,
  });
  let tries = 0;
  const { attempt } = attempts();
  await expect(attempt(step(7))).rejects.toThrow('Item 7: no');
  expect(await attempt(step(0))).toMatchObject({ written: 8, state: { total: 36 } });
});

test('one write may fill several files, and a call that throws reaches none', async () => {
  const dir = folderWith();
  const [odd, even] = [writeJsonLines(join(dir, 'odd')), writeCsv(join(dir, 'even'))];
  const write = async (items, ctx) => {
    await odd(
      items.filter((n) => n % 2),
      ctx,
    );
    await even(
      items.filter((n) => n % 2 === 0).map((n) => ({ n })),
      ctx,
    );
    items.map(failAt(3));
  };
  await attempts().attempt({ read: () => upTo(7), write, size: 4, skipLimit: 1 });
  expect([linesOf(dir, 'odd'), linesOf(dir, 'even')]).toEqual([
    ['1', '5', '7'],
    ['n', '2', '4', '6'],
  ]);
});

async function written(rows, options = {}) {
  const out = fileWith('older', 'out.csv');
  await attempts().attempt({ read: () => rows, write: writeCsv(out, options) });
  return readFileSync(out, 'utf8');
}

test('a written CSV keeps text as text, and numbers as numbers', async () => {
  const kept = [-5, '-12.50', '+4,5', '-1e-3', '-', 'a=b', 7n, true];
  const formulas = ['=1+1', '+cmd|x', '-2+3', '@SUM(A1)', '\t=1', ' =1', '=a\nb'];
  const cells = async (values) =>
    written(
      values.map((v) => ({ v })),
      { header: false, delimiter: ';' },
    );
  expect(await cells(kept)).toBe(`${kept.join('\n')}\n`);
  expect(await cells(formulas)).toBe(formulas.map((text) => `"'${text}"\n`).join(''));
  expect(await written([{ '=h': '=1' }], { escapeFormulas: false, bom: true })).toBe('\uFEFF=h\n=1\n');
  expect(await written([{ a: new Date(0), b: null, c: 'x,"y"' }])).toBe('a,b,c\n1970-01-01T00:00:00.000Z,,"x,""y"""\n');
  expect([await written([]), await written([], { columns: ['a'] })]).toEqual(['', 'a\n']);
});

test('a written CSV loses no field in silence', async () => {
  await expect(written([{ a: 1 }, { a: 2, b: 3 }])).rejects.toThrow('"b" was not in the first row');
  await expect(written([{ a: { b: 1 } }])).rejects.toThrow('"a" is of type object');
  await expect(written([{ a: Number.NaN }])).rejects.toThrow('"a" is NaN');
});

test('an older output is kept while the input is missing, and the input is never the output', async () => {
  const file = fileWith('n\n1\n');
  await expect(attempts().attempt({ read: () => readCsv(`${file}x`), write: writeCsv(file) })).rejects.toThrow(
    'no file',
  );
  await expect(attempts().attempt({ read: () => readCsv(file), write: writeCsv(file) })).rejects.toThrow('own input');
  expect(linesOf(file)).toEqual(['n', '1']);
});
