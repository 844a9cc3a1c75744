import { GetObjectCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { listSkips, restartRun } from '../../lib/api/operations/index.js';
import { readCsv, writeCsv } from '../../lib/sdk/index.js';
import { ManualClock } from '../../lib/testing/clock.js';
import { all, attempts, CHUNK_IMPORTS, upTo } from '../chunks/support.js';
import { until } from '../support/engine.js';
import { motoEngine, motoEngineWith } from './support/engine.js';
import { motoForFile } from './support/moto.js';
import { createBucket } from './support/resources.js';

const moto = motoForFile();

async function bucket() {
  const Bucket = await createBucket();
  const s3 = new S3Client();
  return {
    url: `s3://${Bucket}`,
    put: (Key, Body) => s3.send(new PutObjectCommand({ Bucket, Key, Body })),
    get: async (Key) => (await s3.send(new GetObjectCommand({ Bucket, Key }))).Body.transformToString(),
    keys: async () => ((await s3.send(new ListObjectsV2Command({ Bucket }))).Contents ?? []).map(({ Key }) => Key),
  };
}

test('a step from S3 to S3 refuses a change above its position, and resumes after one below it', async () => {
  const engine = await motoEngineWith(
    moto,
    `${CHUNK_IMPORTS} export const f = flow('f');
    f.chunks('step', {
      read: (ctx) => readCsv(ctx.params.url + '/in put.csv', z.object({ n: z.int() })),
      write: writeJsonLines((ctx) => ctx.params.url + '/day/out.jsonl'),
      size: 2,
      skipLimit: 1,
    });`,
  );
  const { url, put, get, keys } = await bucket();
  const restart = async ({ id }) => engine.ended((await engine.call(restartRun, { run: id })).id);
  await put('in put.csv', 'n\n1\nx\n3\n4\ny\n6\n');
  const first = await engine.run('f', { params: { url } });
  expect(first.jobs.step.error.message).toContain(`${url}/in put.csv, line 6, column "n"`);
  expect(await keys()).not.toContain('day/out.jsonl');

  await put('in put.csv', 'n\n1\n2\n3\n4\n5\n6\n');
  const second = await restart(first);
  expect(second.jobs.step.error.code).toBe('InputChanged');

  await put('in put.csv', 'n\n1\nx\n3\n4\n5\n6\n');
  const last = await restart(second);
  expect(await get('day/out.jsonl')).toBe([1, 3, 4, 5, 6].map((n) => `{"n":${n}}\n`).join(''));
  expect(await keys()).toEqual(['day/out.jsonl', 'in put.csv']);
  expect((await engine.call(listSkips, { run: last.id, job: 'step' })).items).toMatchObject([{ item: 'x' }]);
});

test('an object of several parts holds each row once, although the step dies at every save', async () => {
  const { url, put, get, keys } = await bucket();
  const text = `n,pad\n${upTo(7)
    .map((n) => `${n},${String(n).repeat(2_600_000)}\n`)
    .join('')}`;
  await put('in.csv', text);
  const { attempt, save } = attempts();
  // An async process has every chunk saved, however quick the machine.
  const step = {
    read: () => readCsv(`${url}/in.csv`),
    process: async (row) => row,
    write: writeCsv(`${url}/out.csv`),
    size: 2,
  };
  let deaths = 0;
  for (let output: unknown; !output; deaths++) {
    let saves = 0;
    // The first save checks the lease, and the second is a chunk's.
    output = await attempt(step, (checkpoint) =>
      ++saves > 2 ? Promise.reject(new Error('died')) : save(checkpoint),
    ).catch((error) => expect(error.message).toBe('died') && undefined);
  }
  expect(deaths).toBeGreaterThan(3);
  // It may also die after it has completed the object.
  expect(await attempt(step)).toMatchObject({ written: 7 });
  expect((await get('out.csv')) === text).toBe(true);
  expect(await keys()).toEqual(['in.csv', 'out.csv']);
});

test('an empty output is an object, and a missing input is named', async () => {
  const { url, get } = await bucket();
  await attempts().attempt({ read: () => [], write: writeCsv(`${url}/empty.csv`) });
  expect(await get('empty.csv')).toBe('');
  await expect(all(readCsv(`${url}/none.csv`))).rejects.toThrow(`There is no file ${url}/none.csv.`);
});

test("a step goes on past its function's time limit, in one attempt", async () => {
  const clock = new ManualClock(Date.now());
  let calls = 0;
  const engine = await motoEngine(moto, {
    clock,
    timeoutMs: 18_000,
    adapt: (ports) => {
      const call = (request) => {
        if (request.entry !== 'chunks') return ports.sandbox.call(request);
        calls++;
        // Each save takes two of the eight seconds that a call may use. An async process has every chunk saved.
        const saveChunks = async (checkpoint) => {
          await clock.jump(2000);
          return request.host.saveChunks(checkpoint);
        };
        return ports.sandbox.call({ ...request, host: { saveChunks } });
      };
      return { ...ports, sandbox: Object.assign(Object.create(ports.sandbox), { call }) };
    },
  });
  // Publishing a machine waits on the clock.
  const ticking = setInterval(() => clock.jump(1000), 50);
  await engine
    .register(`${CHUNK_IMPORTS} export const f = flow('f', { maxParallel: 1 });
      const step = f.chunks('step', {
        when: (ctx) => !ctx.log('asked'),
        read: () => upTo(7),
        process: async (n, ctx) => (ctx.log('wrote', n), n),
        write: writeJsonLines((ctx) => ctx.workspace + '/out'),
        size: 1,
      });
      f.job('show', { after: { step }, run: (ctx) => fs.readFileSync(ctx.workspace + '/out', 'utf8') });`)
    .finally(() => clearInterval(ticking));
  const id = await engine.start('f');
  const run = await until(() => engine.show(id).then((shown) => shown.endedAt && shown));
  expect(run.jobs.step).toMatchObject({ status: 'SUCCEEDED', attempts: 1, pastAttempts: [], counts: { written: 7 } });
  expect(calls).toBeGreaterThan(3);
  expect(run.jobs.show.output).toBe(`${upTo(7).join('\n')}\n`);
  const log = await engine.log(run.id, 'step');
  expect(log.match(/asked|wrote \d/g)).toEqual(['asked', ...upTo(7).map((n) => `wrote ${n}`)]);
});
