import { setImmediate } from 'node:timers/promises';
import { listFires } from '../../lib/api/operations/index.js';
import { registerProject } from '../../lib/deploy/register.js';
import { zipBundle } from '../../lib/project/load.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { ManualClock } from '../../lib/testing/clock.js';
import { openEngine } from '../support/engine.js';
import { jobsOf } from '../support/graphs.js';

export const REF = { project: 'test', flow: 'f', name: 's' };

export const iso = (time: string | number) => new Date(time).toISOString();

/** A flow "f" of one job, "a", with the schedule "s". */
export function scheduled(options, flow = {}) {
  return { name: 'f', jobs: jobsOf(['a']), schedules: [{ name: 's', ...options }], ...flow };
}

/**
 * The real store, machines and runtime on a clock that stands still. A job succeeds at once unless `behave` says
 * 'fail' or 'hold', and messages are collected unless `ports` brings a messenger.
 */
export function rig(start: string | number, { data = undefined, ports = {}, report = undefined } = {}) {
  const calls = [];
  const held = new Map();
  const sent = [];
  const hooks = { behave: (_call) => undefined, beforeWrite: (_writes) => undefined, reads: 0 };
  let activity = 0;

  const call = ({ input: { call }, signal, onStart }) =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      onStart();
      calls.push(call);
      const behaviour = hooks.behave(call);
      if (behaviour instanceof Error || behaviour === 'fail')
        reject(behaviour === 'fail' ? new Error(`${call.job} broke`) : behaviour);
      else if (behaviour === 'hold') held.set(`${call.run} ${call.job}`, { resolve, reject });
      else resolve(undefined);
      signal.addEventListener('abort', () => reject(signal.reason));
    }).finally(() => held.delete(`${call.run} ${call.job}`));

  let pending = 0;
  const watched = (port, methods: string[]) =>
    Object.fromEntries(
      methods.map((method) => [
        method,
        async (...args) => {
          if (method === 'write') await hooks.beforeWrite(args[0]);
          activity++;
          pending++;
          const result = await port[method](...args).finally(() => pending--);
          if (['get', 'getMany', 'query'].includes(method))
            hooks.reads += 1 + (result?.items ?? result ?? []).length || 1;
          return result;
        },
      ]),
    );

  /** Resolves once the engine has done all that it can without the test. */
  async function quiet() {
    for (let still = 0; still < 4; still++) {
      const before = activity;
      await setImmediate();
      if (activity !== before || pending > 0) still = -1;
    }
  }

  const clock = new ManualClock(start, quiet);
  const collect = async (to, message) => void sent.push({ to, ...message });
  const engine = openEngine({
    ...(data && { data }),
    ...(report && { report }),
    clock,
    adapt: (real) => ({
      ...real,
      store: watched(real.store, ['get', 'getMany', 'query', 'write', 'writeMany']),
      blobs: watched(
        real.blobs,
        Object.getOwnPropertyNames(Object.getPrototypeOf(real.blobs)).filter((name) => name !== 'constructor'),
      ),
      sandbox: { call, endOrphans: async () => {} },
      messenger: { consoleUrl: 'https://console.example', mail: collect, sns: collect, webhook: collect },
      ...ports,
    }),
  });

  /** Sweeps until what one sweep sets off, such as a message or a dependent flow, has been done too. */
  async function settle() {
    for (let round = 0; round < 4; round++) {
      await sweep(engine.services);
      await quiet();
    }
  }

  return {
    ...engine,
    clock,
    calls,
    sent,
    hooks,
    quiet,
    settle,
    deploy: (flows, name = 'test') =>
      registerProject(engine.services, {
        name,
        manifest: { flows: [flows].flat() },
        bundle: zipBundle({}),
        by: 'tester',
      }),
    /** Moves the clock, in one leap unless a job holds a lease, and sweeps. */
    async at(time: string | number) {
      const ms = new Date(time).getTime() - clock.now();
      await (held.size > 0 ? clock.advance(ms) : clock.jump(ms));
      await settle();
    },
    async launch(options = {}) {
      const run = await engine.start('f', options);
      await quiet();
      return run;
    },
    running: () => [...held.keys()],
    async end(run: string, job = 'a', error?: Error) {
      const { resolve, reject } = held.get(`${run} ${job}`);
      if (error) reject(error);
      else resolve(undefined);
      await quiet();
    },
    status: async (run: string) => (await engine.show(run)).status,
    /** Oldest first. */
    async fires(ref = {}) {
      const all = [];
      for (let cursor: string | null | undefined; cursor !== null; ) {
        const page = await engine.call(listFires, { ...REF, ...ref, limit: 500, cursor });
        all.push(...page.items);
        cursor = page.cursor;
      }
      return all.reverse();
    },
  };
}

export const outcomes = (fires) =>
  fires.map(({ scheduledTime, outcome }) => `${scheduledTime.slice(5, 16)} ${outcome}`);
