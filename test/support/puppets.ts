import { setImmediate } from 'node:timers/promises';
import { registerProject } from '../../lib/deploy/register.js';
import type { LocalOptions } from '../../lib/local/engine.js';
import type { FlowSpec } from '../../lib/model/spec.js';
import { zipBundle } from '../../lib/project/load.js';
import { openEngine, until } from './engine.js';

/** The real machines, runtime and store, with jobs that run until the test ends them. */
export function puppetEngine(options: Partial<LocalOptions> = {}) {
  const running = new Map<string, { resolve(output?: string): void; reject(error: Error): void }>();
  const started: string[] = [];
  let storeCalls = 0;

  const call = ({ input, signal }) =>
    new Promise((resolve, reject) => {
      const { job } = input.call;
      signal.throwIfAborted();
      started.push(job);
      running.set(job, { resolve, reject });
      signal.addEventListener('abort', () => reject(signal.reason));
    }).finally(() => running.delete(input.call.job));

  const counted = (store) =>
    Object.fromEntries(
      ['get', 'getMany', 'query', 'write', 'writeMany'].map((method) => [
        method,
        (...args) => {
          storeCalls++;
          return store[method](...args);
        },
      ]),
    );

  const engine = openEngine({
    ...options,
    adapt: (ports) => ({ ...ports, store: counted(ports.store), sandbox: { call, endOrphans: async () => {} } }),
  });

  /** Resolves once the engine has done all that it can without the test. */
  async function quiet() {
    for (let still = 0; still < 4; still++) {
      const before = storeCalls;
      await setImmediate();
      if (storeCalls !== before) still = -1;
    }
  }

  async function whileRunning(...jobs: string[]) {
    await until(() => jobs.every((job) => running.has(job)));
    await quiet();
  }

  async function end(job: string, error?: Error) {
    await whileRunning(job);
    if (error) running.get(job)?.reject(error);
    else running.get(job)?.resolve();
    await quiet();
  }

  return {
    ...engine,
    running,
    started,
    quiet,
    whileRunning,
    async launch(flow: FlowSpec, launchOptions = {}) {
      await registerProject(engine.services, {
        name: 'test',
        manifest: { flows: [flow] },
        bundle: zipBundle({}),
        by: 'tester',
      });
      const run = await engine.start(flow.name, launchOptions);
      await until(async () => (await engine.show(run)).startedAt);
      await quiet();
      return run;
    },
    async succeed(...jobs: string[]) {
      for (const job of jobs) await end(job);
    },
    fail: (job: string) => end(job, new Error(`${job} broke`)),
    /** Lets every job that still runs, or starts, succeed. */
    async finish(run: string) {
      await until(async () => {
        for (const job of running.values()) job.resolve();
        await quiet();
        return (await engine.show(run)).endedAt;
      });
      return engine.show(run);
    },
  };
}
