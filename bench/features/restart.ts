import { launchRun, previewRestart, restartRun } from '../../lib/api/operations/index.js';
import { awaitEnd } from '../../lib/control/await-end.js';
import { flow } from '../../lib/sdk/index.js';
import { testFlow } from '../../lib/testing/index.js';
import { layeredFlow } from '../../test/support/graphs.js';
import { engineWith, median, report, timed } from '../support.js';

// A flow whose last job fails in its first run.
for (const size of [10, 600]) {
  const jobs = layeredFlow(size - 1, 10, 1).jobs.map(({ name, after }) => ({ name, after }));
  const engine = await engineWith(`
    import { flow } from 'millrace';
    export const f = flow('f');
    const all = ${JSON.stringify(jobs)}.map(({ name, after }) => f.job(name, { after, run: () => name }));
    f.job('last', { after: all.slice(-10), run(ctx) { if (!ctx.state.tried) throw (ctx.state.tried = 'once'); } });`);
  const dryRuns: number[] = [];
  const restarts: number[] = [];
  for (let round = 0; round < 5; round++) {
    const { id: run } = await engine.call(launchRun, { project: 'bench', flow: 'f' });
    await awaitEnd(engine.services, run);
    dryRuns.push(await timed(() => engine.call(previewRestart, { run })));
    const restart = async (): Promise<void> => {
      const { ended } = await awaitEnd(engine.services, (await engine.call(restartRun, { run })).id);
      if (ended?.status !== 'SUCCEEDED') throw new Error(`The restart ended as ${ended?.status}`);
    };
    restarts.push(await timed(restart));
  }
  report({ what: `dry run of a restart, ${size} jobs`, value: median(dryRuns), unit: 'ms' });
  report({ what: `restart to its end, ${size - 1} of ${size} jobs kept`, value: median(restarts), unit: 'ms' });
  await engine.close();
}

const tested = flow('f');
for (const { name, after } of layeredFlow(10, 3, 1).jobs) tested.job(name, { after, run: () => name });
const tests: number[] = [];
for (let round = 0; round < 21; round++) {
  const test = async (): Promise<void> => {
    const subject = testFlow(tested);
    (await subject.run()).output('j9');
    await subject.close();
  };
  tests.push(await timed(test));
}
report({ what: 'a test of a flow of 10 jobs, with millrace/testing', value: median(tests), unit: 'ms' });
