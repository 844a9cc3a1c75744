import { expect, test } from 'vitest';
import { checkManifest } from '../../lib/compiler/check-manifest.js';
import { compile, historyOf, requestBytes } from '../../lib/compiler/compile.js';
import { FlowGraph } from '../../lib/model/graph.js';
import { jobsOf, layeredFlow } from '../support/graphs.js';
import { puppetEngine } from '../support/puppets.js';

const target = {
  project: 'p'.repeat(64),
  partition: 'aws',
  runner: `arn:aws:lambda:ap-northeast-2:000000000000:function:${'f'.repeat(64)}`,
};

function statesOf(definition) {
  return Object.entries(definition.States).flatMap(([name, state]) => [
    [name, state],
    ...(state.Branches ?? [state.ItemProcessor].filter(Boolean)).flatMap(statesOf),
  ]);
}

test.each([1, 2, 10, 60, 600])('600 jobs with long names and retries fit, in layers of %i', (width) => {
  const flow = layeredFlow(600, width, width, { retries: 2, retryDelay: 60_000 }, (at) => `${'帳'.repeat(190)} ${at}`);
  const definition = compile(new FlowGraph(flow), target);
  const names = statesOf(definition).map(([name]) => name);
  expect(requestBytes(definition)).toBeLessThan(1024 * 1024);
  expect(historyOf(definition)).toBeLessThan(25_000);
  expect(new Set(names).size).toBe(names.length);
  expect(names.filter((name) => name.length > 80)).toEqual([]);
});

test('a flow of 600 jobs runs', async () => {
  const engine = puppetEngine();
  const run = await engine.finish(await engine.launch(layeredFlow(600, 20, 1)));
  expect([run.status, engine.started.length]).toEqual(['SUCCEEDED', 600]);
});

test.each([990, 50_000])('a flow of %i jobs is refused with the limit', (size) => {
  expect(checkManifest({ flows: [layeredFlow(size, 10, 1)] })).toMatchObject([
    { message: expect.stringContaining('600 jobs always fit') },
  ]);
});

test('States.ALL stands alone and last in every Retry and Catch', () => {
  const flow = { name: 'f', jobs: jobsOf(['a,b>c', 'b>d'], { a: { retries: 1, retryDelay: 5000 } }) };
  const lists = statesOf(compile(new FlowGraph(flow), target)).flatMap(([, state]) => [
    state.Retry ?? [],
    state.Catch ?? [],
  ]);
  const places = lists.flatMap((list) =>
    list.flatMap(({ ErrorEquals }, at) =>
      ErrorEquals.includes('States.ALL') ? [[ErrorEquals.length, list.length - at]] : [],
    ),
  );
  expect(new Set(places.map(String))).toEqual(new Set(['1,1']));
});
