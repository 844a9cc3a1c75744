import { previewRestart, restartRun } from '../../lib/api/operations/index.js';
import { registerProject } from '../../lib/deploy/register.js';
import { JobError } from '../../lib/model/errors.js';
import { openEngine } from '../support/engine.js';

/** The real engine, on flows given as data. A job succeeds with its run's id unless `script` says otherwise. */
function scriptedEngine() {
  const script: Record<string, 'fails' | 'dies' | 'skips' | undefined> = {};
  const calls = [];
  const call = async ({ entry, input: { call }, host }) => {
    if (entry === 'when') return script[call.job] !== 'skips';
    calls.push(call);
    await host.saveState(JSON.stringify({ tries: (JSON.parse(call.state ?? '{}').tries ?? 0) + 1 }));
    if (script[call.job] === 'fails') throw new Error(`${call.job} broke`);
    if (script[call.job] === 'dies') throw new JobError('InDoubt', 'The worker died.', { permanent: true });
    return JSON.stringify(call.run);
  };
  const engine = openEngine({ adapt: (ports) => ({ ...ports, sandbox: { call, endOrphans: async () => {} } }) });
  const withCalls = (run) => {
    const own = calls.filter((each) => each.run === run.id);
    const resumed = own.filter(({ state }) => state).map(({ job }) => job);
    return { ...run, ran: own.map(({ job }) => job), resumed };
  };
  const deploy = (jobs, options = {}) =>
    registerProject(engine.services, {
      name: 'test',
      manifest: { flows: [{ name: 'f', failureAction: 'finishPossible', jobs, ...options }] },
      bundle: { digest: 'none' },
      by: 'tester',
    });
  const rescript = (next) => {
    for (const job of Object.keys(script)) script[job] = undefined;
    Object.assign(script, next);
  };
  return {
    ...engine,
    calls,
    deploy,
    preview: (run, options = {}) => engine.call(previewRestart, { run: run.id, ...options }),
    async first(next = {}, options = {}) {
      rescript(next);
      return withCalls(await engine.run('f', options));
    },
    async again(run, options = {}, next = {}) {
      rescript(next);
      return withCalls(await engine.ended((await engine.call(restartRun, { run: run.id, ...options })).id));
    },
  };
}

export async function scripted(jobs, options = {}) {
  const engine = scriptedEngine();
  await engine.deploy(jobs, options);
  return engine;
}

/** What a refusal that names `run` looks like. */
export function refusal(code: string, run: { id: string }) {
  return { code, details: { run: run.id } };
}
