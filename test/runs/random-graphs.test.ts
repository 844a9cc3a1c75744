import fc from 'fast-check';
import { expect, test } from 'vitest';
import { killRun } from '../../lib/api/operations/index.js';
import { statusesOf } from '../support/engine.js';
import { puppetEngine } from '../support/puppets.js';

/** What a run should do, written without the product's code: jobs in order, each with its parents' numbers. */
class Model {
  status: string[];
  attempts: number[];
  failed = false;
  stopped = false;
  killed = false;

  constructor(
    readonly jobs,
    readonly action,
  ) {
    this.status = jobs.map(() => 'READY');
    this.attempts = jobs.map(() => 0);
    this.advance();
  }

  get running() {
    return [...this.status.keys()].filter((job) => this.status[job] === 'RUNNING');
  }

  tainted(job) {
    if (this.status[job] === 'SKIPPED') return this.jobs[job].parents.some((parent) => this.tainted(parent));
    return this.status[job] !== 'SUCCEEDED';
  }

  advance() {
    this.jobs.forEach(({ parents, disabled }, job) => {
      if (this.stopped && this.status[job] === 'RUNNING') this.status[job] = 'KILLED';
      if (this.status[job] !== 'READY' || parents.some((parent) => ['READY', 'RUNNING'].includes(this.status[parent])))
        return;
      const barred =
        this.stopped ||
        (this.failed && this.action !== 'finishPossible') ||
        parents.some((parent) => this.tainted(parent));
      this.status[job] = disabled ? 'SKIPPED' : barred ? 'CANCELLED' : 'RUNNING';
      if (this.status[job] === 'RUNNING') this.attempts[job]++;
    });
  }

  apply(event, job) {
    if (event === 'kill') this.killed = true;
    else if (event === 'succeed') this.status[job] = 'SUCCEEDED';
    else this.status[job] = this.attempts[job] <= this.jobs[job].retries ? 'READY' : 'FAILED';
    this.failed ||= this.status[job] === 'FAILED';
    this.stopped = this.killed || (this.failed && this.action === 'cancelImmediately');
    this.advance();
  }
}

const rarely = (times) => fc.integer({ min: 1, max: times }).map((draw) => draw === times);
const graphs = fc
  .array(
    fc.record({ picks: fc.array(fc.nat(), { maxLength: 3 }), retries: fc.constantFrom(0, 0, 1), disabled: rarely(8) }),
    { minLength: 1, maxLength: 14, size: 'max' },
  )
  .map((jobs) =>
    jobs.map((job, at) => ({ ...job, parents: at === 0 ? [] : [...new Set(job.picks.map((pick) => pick % at))] })),
  );
const events = fc.infiniteStream(
  fc.tuple(fc.constantFrom(...Array(16).fill('succeed'), 'fail', 'fail', 'fail', 'kill'), fc.nat()),
);
const actions = fc.constantFrom('finishCurrent', 'cancelImmediately', 'finishPossible');
const flowOf = (jobs) => ({
  name: 'random',
  jobs: jobs.map(({ parents, retries }, at) => ({
    kind: 'job',
    name: `j${at}`,
    after: parents.map((parent) => `j${parent}`),
    retries,
  })),
});

test('after each event, exactly the jobs that the model starts are running', async () => {
  const engine = puppetEngine();
  const property = fc.asyncProperty(graphs, actions, events, async (jobs, failureAction, stream) => {
    const model = new Model(jobs, failureAction);
    const disabled = jobs.flatMap((job, at) => (job.disabled ? `j${at}` : []));
    const run = await engine.launch(flowOf(jobs), { failureAction, disabled });
    while (model.running.length > 0) {
      expect([...engine.running.keys()].sort()).toEqual(model.running.map((job) => `j${job}`).sort());
      const [event, pick] = stream.next().value;
      const job = model.running[pick % model.running.length];
      await (event === 'kill' ? engine.call(killRun, { run }).then(engine.quiet) : engine[event](`j${job}`));
      model.apply(event, job);
    }
    const ended = await engine.ended(run);
    expect(Object.values(statusesOf(ended))).toEqual(model.status);
    expect(Object.values(ended.jobs).map((job) => job.attempts)).toEqual(model.attempts);
    expect(ended.status).toBe(model.killed ? 'KILLED' : model.failed ? 'FAILED' : 'SUCCEEDED');
  });
  await fc.assert(property, { seed: 20270104, numRuns: 150, endOnFailure: true });
});

test('maxParallel is never passed, and no slot stands idle while a job could use it', async () => {
  const engine = puppetEngine();
  const property = fc.asyncProperty(
    graphs,
    fc.integer({ min: 1, max: 3 }),
    events,
    async (jobs, maxParallel, stream) => {
      const model = new Model(
        jobs.map((job) => ({ ...job, disabled: false })),
        'finishCurrent',
      );
      const run = await engine.launch({ ...flowOf(jobs), maxParallel });
      while (model.running.length > 0) {
        const running = [...engine.running.keys()];
        expect(running).toHaveLength(Math.min(maxParallel, model.running.length));
        const job = running[stream.next().value[1] % running.length];
        await engine.succeed(job);
        model.apply('succeed', Number(job.slice(1)));
      }
      expect((await engine.ended(run)).status).toBe('SUCCEEDED');
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 40, endOnFailure: true });
});
