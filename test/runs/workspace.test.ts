import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { restartRun } from '../../lib/api/operations/index.js';
import { JobError } from '../../lib/model/errors.js';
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

test('two workers that changed one path fail their fan-out', async () => {
  const begun = folderWith();
  const engine = await engineOn(
    'travelling',
    `export const f = flow('f');
     f.fanOut('parts', { workers: 2, concurrency: 1, split: () => [1, 2], each: async (n, ctx) => {
       fs.writeFileSync('${begun}/' + n, '');
       while (fs.readdirSync('${begun}').length < 2) await new Promise((wake) => setTimeout(wake, 5));
       fs.appendFileSync(at(ctx, 'out'), String(n));
     } });`,
  );
  expect((await engine.run('f')).jobs.parts.error.message).toContain('Two workers of "parts" changed "out"');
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

/** Once the job's code calls `die()`, its machine stores no more files, as if the function had died there. */
async function mortalEngine(source: string) {
  const dir = folderWith();
  const dead = join(dir, 'dead');
  const packs: number[] = [];
  const adapt = (ports) => {
    const put = (key, bytes) => {
      if (key.includes('/files/')) packs.push(bytes.length);
      return ports.blobs.put(key, bytes);
    };
    const blobs = Object.assign(Object.create(ports.blobs), { put });
    const real = new TravellingWorkspaces(folderWith(), { ...ports, blobs }, async () => undefined);
    const open = async (...args) => {
      rmSync(dead, { force: true });
      const workspace = await real.open(...args);
      return {
        ...workspace,
        commit: () => (existsSync(dead) ? Promise.reject(new JobError('Died', '')) : workspace.commit()),
      };
    };
    const merge = (...args) => (existsSync(dead) ? Promise.reject(new Error('died')) : real.merge(...args));
    return { ...ports, workspaces: { open, merge } };
  };
  const engine = openEngine({ adapt });
  await engine.register(`${HELPERS}
    const die = () => {
      if (fs.existsSync('${dir}/died')) return;
      for (const name of ['died', 'dead']) fs.writeFileSync('${dir}/' + name, '');
      process.exit(1);
    };
    export const f = flow('f');
    ${source}`);
  return { ...engine, packs };
}

describe('work that goes on after its machine died finds the files that it had made', () => {
  const rerun = async (engine) => {
    const first = await engine.run('f');
    expect(first.status).toBe('FAILED');
    return engine.ended((await engine.call(restartRun, { run: first.id, inDoubt: 'rerun' })).id);
  };

  test('from a checkpoint, which stores only the new end of a file that has grown', async () => {
    const engine = await mortalEngine(`f.job('a', { run: async (ctx) => {
      for (ctx.state.n ??= 1; ctx.state.n <= 5; ) {
        fs.appendFileSync(at(ctx, 'out'), String(ctx.state.n));
        if (ctx.state.n === 4) die();
        ctx.state.n++;
        await ctx.checkpoint();
      }
      return read(ctx, 'out');
    } });`);
    expect((await rerun(engine)).jobs.a.output).toBe('12345');
    expect(engine.packs).toEqual([1, 1, 1, 4, 1]);
  });

  test('from a checkpoint, as last rewritten or removed', async () => {
    const engine = await mortalEngine(`f.job('a', { run: async (ctx) => {
      if (ctx.state.n) return [tree(ctx), read(ctx, 'out')];
      for (const text of ['old', 'new']) {
        fs.writeFileSync(at(ctx, 'out'), text);
        if (text === 'old') fs.writeFileSync(at(ctx, 'scratch'), '');
        else fs.rmSync(at(ctx, 'scratch'));
        ctx.state.n = text;
        await ctx.checkpoint();
      }
      die();
    } });`);
    expect((await rerun(engine)).jobs.a.output).toEqual([['out'], 'new']);
  });

  test("from a chunk step's position", async () => {
    const engine = await mortalEngine(`const step = f.chunks('step', { read: () => [1, 2, 3, 4, 5, 6], size: 2,
        write: (rows, ctx) => { if (rows[0] === 5) die(); fs.appendFileSync(at(ctx, 'out'), rows.join('')); } });
      f.job('look', { after: { step }, run: (ctx) => read(ctx, 'out') });`);
    expect((await rerun(engine)).jobs.look.output).toBe('123456');
  });

  test('after subtasks that had succeeded', async () => {
    const engine = await mortalEngine(`const parts = f.fanOut('parts', { workers: 1, concurrency: 1,
        split: () => [1, 2, 3, 4, 5, 6, 7, 8],
        each: async (n, ctx) => {
          await new Promise((wake) => setTimeout(wake, 150));
          fs.writeFileSync(at(ctx, 'part' + n), String(n));
          if (n === 8) die();
        } });
      f.job('look', { after: { parts }, run: (ctx) => tree(ctx).map((name) => read(ctx, name)).join('') });`);
    expect((await rerun(engine)).jobs.look.output).toBe('12345678');
    expect(engine.faults.splice(0)).toEqual([new Error('died')]);
  });
});
