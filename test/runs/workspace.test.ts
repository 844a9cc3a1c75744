import { describe, expect, test } from 'vitest';
import { restartRun } from '../../lib/api/operations/index.js';
import { TravellingWorkspaces } from '../../lib/runtime/workspace/travelling.js';
import { openEngine, statusesOf } from '../support/engine.js';
import { folderWith } from '../support/files.js';

const HELPERS = `const at = (ctx, name) => ctx.workspace + '/' + name;
  const tree = (ctx) => fs.readdirSync(ctx.workspace, { recursive: true }).sort();
  const read = (ctx, name) => fs.readFileSync(at(ctx, name), 'utf8');\n`;

async function engineOn(kind: 'shared' | 'travelling', source: string) {
  const travelling = (ports) => ({
    ...ports,
    workspaces: new TravellingWorkspaces(folderWith(), ports, async () => undefined),
  });
  const engine = openEngine(kind === 'travelling' ? { adapt: travelling } : {});
  await engine.register(HELPERS + source);
  return engine;
}

describe.each(['shared', 'travelling'] as const)('a %s workspace', (kind) => {
  test('hands on files, modes, links and deletions, past skipped jobs and through embedded flows', async () => {
    const engine = await engineOn(
      kind,
      `const inner = flow('inner');
       inner.command('edit', { command: 'printf more >> "ü d/a.txt"; rm gone; ./tool.sh > made' });
       export const f = flow('f');
       const make = f.command('make', { command: 'mkdir "ü d" empty; printf one > "ü d/a.txt"; : > gone; : > blank; echo "printf ran" > tool.sh; chmod +x tool.sh; ln -s "ü d/a.txt" link' });
       const idle = f.job('idle', { after: { make }, run: () => {} });
       const skipped = f.job('skipped', { after: { idle }, when: () => false, run: () => {} });
       const embedded = f.embed('embedded', { after: { skipped }, flow: inner });
       const side = f.command('side', { after: { make }, command: ': > "ü d/b.txt"' });
       f.job('look', { after: { embedded, side }, run: (ctx) => [tree(ctx), read(ctx, 'link'), read(ctx, 'made')] });`,
    );
    expect((await engine.run('f')).jobs.look.output).toEqual([
      ['blank', 'empty', 'link', 'made', 'tool.sh', 'ü d', 'ü d/a.txt', 'ü d/b.txt'],
      'onemore',
      'ran',
    ]);
  });

  test("a restart finds succeeded jobs' files, and those that go with a saved state", async () => {
    const engine = await engineOn(
      kind,
      `export const f = flow('f');
       const make = f.command('make', { command: 'printf kept > a' });
       f.job('use', { after: { make }, run: async (ctx) => {
         fs.appendFileSync(at(ctx, 'b'), 'x');
         if (ctx.state.begun) return read(ctx, 'a') + read(ctx, 'b');
         ctx.state.begun = true;
         await ctx.checkpoint();
         throw new Error('first try');
       } });`,
    );
    const first = await engine.run('f');
    const second = await engine.ended((await engine.call(restartRun, { run: first.id })).id);
    expect([first.status, second.jobs.use.output]).toEqual(['FAILED', 'keptxx']);
  });

  test("a fan-out's subtasks see the split's files, and later jobs see theirs", async () => {
    const engine = await engineOn(
      kind,
      `export const f = flow('f');
       const parts = f.fanOut('parts', { workers: 3, concurrency: 1,
         split: (ctx) => { fs.writeFileSync(at(ctx, 'base'), 'b'); return [1, 2, 3]; },
         each: (n, ctx) => fs.writeFileSync(at(ctx, 'part' + n), read(ctx, 'base') + n) });
       f.job('look', { after: { parts }, run: (ctx) => tree(ctx).map((name) => read(ctx, name)) });`,
    );
    expect((await engine.run('f')).jobs.look.output).toEqual(['b', 'b1', 'b2', 'b3']);
  });
});

test('a file larger than a pack arrives whole, and a change of the same size is noticed', async () => {
  const engine = await engineOn(
    'travelling',
    `import { hash, randomBytes } from 'node:crypto';
     export const f = flow('f');
     const write = (name, bytes) => (ctx) => { const data = randomBytes(bytes); fs.writeFileSync(at(ctx, name), data); return hash('md5', data); };
     const small = f.job('small', { run: write('small', 10) });
     const again = f.job('again', { after: { small }, run: write('small', 10) });
     const large = f.job('large', { run: write('large', 17 * 2 ** 20) });
     f.job('look', { after: { again, large }, run: (ctx) => ['small', 'large'].map((name) => hash('md5', fs.readFileSync(at(ctx, name)))) });`,
  );
  const { jobs } = await engine.run('f');
  expect(jobs.look.output).toEqual([jobs.again.output, jobs.large.output]);
});

test('two parents that changed one path fail the job that joins them', async () => {
  const engine = await engineOn(
    'travelling',
    `export const f = flow('f');
     const [a, b] = ['a', 'b'].map((name) => f.command(name, { command: 'mkdir -p out; echo 1 >> out/count' }));
     f.job('join', { after: { a, b }, retries: 2, run: () => {} });`,
  );
  const run = await engine.run('f');
  expect(statusesOf(run)).toEqual({ a: 'SUCCEEDED', b: 'SUCCEEDED', join: 'FAILED' });
  expect(run.jobs.join).toMatchObject({
    attempts: 1,
    error: { code: 'WorkspaceConflict', message: expect.stringContaining('Jobs "a" and "b" changed "out/count"') },
  });
});

test("a failed attempt's files reach neither its retry nor a clean-up job", async () => {
  const engine = await engineOn(
    'travelling',
    `export const f = flow('f');
     const bad = f.job('bad', { retries: 1, run: (ctx) => { const seen = tree(ctx); fs.writeFileSync(at(ctx, 'half'), ''); throw new Error('saw ' + seen.length); } });
     f.job('tidy', { after: { bad }, always: true, run: tree });`,
  );
  const { jobs } = await engine.run('f');
  expect([jobs.bad.error.message, jobs.tidy.output]).toEqual(['saw 0', []]);
});
