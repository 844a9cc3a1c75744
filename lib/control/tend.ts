import { compile } from '../compiler/compile.js';
import type { FlowGraph } from '../model/graph.js';
import type { RunRecord } from '../model/records.js';
import { LEASE_MS } from '../runtime/lease.js';
import { readPass } from '../runtime/pass.js';
import type { Services } from '../runtime/services.js';
import { wakeAll } from '../runtime/waiting.js';
import { readJobs } from '../store/jobs.js';
import { replacePass } from './passes.js';

/** How long a pass may take to begin before another is started in its place. */
const BEGIN_MS = 30_000;

/** How long a live pass may take to settle a lease that has lapsed. */
const SETTLE_MS = 5000;

async function passIsAlive({ machines, presence, clock }: Services, { pass }: RunRecord): Promise<boolean> {
  if (pass.execution !== undefined) return machines.isRunning(pass.execution);
  return clock.now() - pass.at < BEGIN_MS && !presence.isDead(pass.starter);
}

/** Stopping the execution that cleans up after a kill stops the clean-up jobs too. */
function killed(run: RunRecord): RunRecord {
  const again = run.stopping === 'kill' || run.stopping === 'force';
  return { ...run, stopping: again ? 'force' : 'kill', paused: undefined };
}

/**
 * A pass may have failed to begin because CloudFormation has changed or removed its machine since the launch.
 * The next one gets a machine of the run's own definition.
 */
async function ownMachine({ machines, report }: Services, run: RunRecord, graph: FlowGraph): Promise<string> {
  const { project, flow, runner } = run;
  try {
    return await machines.publish(project, flow, compile(graph, { ...machines.target, project, runner }));
  } catch (error) {
    report(error);
    return run.machine;
  }
}

/**
 * Makes sure that a run is moving: starts a pass if it has none, and reconsiders its waiters, which is how delays
 * end and lapsed leases are settled. It is safe to call at any time, from any number of places.
 */
export async function tendRun(services: Services, id: string): Promise<RunRecord> {
  const { run, graph } = await readPass(services, id);
  if (run.ended) return run;
  const takeOver = (change?: (run: RunRecord) => RunRecord): Promise<RunRecord> =>
    replacePass(
      services,
      id,
      (now) =>
        now.ended || now.pass.number !== run.pass.number || now.pass.execution !== run.pass.execution
          ? undefined
          : (change?.(now) ?? now),
      'here',
    );
  if (!(await passIsAlive(services, run))) {
    const { execution } = run.pass;
    if (execution !== undefined) return takeOver((await services.machines.wasStopped(execution)) ? killed : undefined);
    const machine = await ownMachine(services, run, graph);
    return takeOver((now) => ({ ...now, machine }));
  }
  await wakeAll(services, id);
  // Jobs in a pipeline are filed with the run that they follow.
  if (run.follows) await wakeAll(services, run.follows);

  // A lapsed lease that stays unsettled means that the pass itself is frozen.
  const now = services.clock.now();
  if (now - run.pass.at < LEASE_MS) return run;
  const jobs = await readJobs(services.store, run, graph);
  return jobs.some(({ lease }) => lease && now - lease.expiresAt > SETTLE_MS) ? takeOver() : run;
}
