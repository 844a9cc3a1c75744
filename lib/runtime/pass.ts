import { type PassRef, Signal } from '../model/events.js';
import type { FlowGraph } from '../model/graph.js';
import type { RunRecord } from '../model/records.js';
import { getRun } from '../store/runs.js';
import type { Services } from './services.js';

/** The call of the runner that a step is part of. */
export interface Invocation {
  /** When the platform will end the call. Long work must have yielded or stopped by then. */
  deadline?: number | undefined;
  /** Set on a pool's worker. */
  seat?: {
    /** The worker is draining. Work that can go on elsewhere should yield. */
    leaving: AbortSignal;
    /** The worker cannot wait any longer. */
    preempting: AbortSignal;
    onLease(): void;
  };
}

/** A run, as one state of one pass has just read it. */
export interface Pass {
  services: Services;
  run: RunRecord;
  runVersion: number;
  graph: FlowGraph;
}

export function superseded(at: PassRef): Signal {
  return new Signal('Superseded', `Another execution has taken over run ${at.run}.`);
}

export function isCurrent(run: RunRecord, at: PassRef): boolean {
  return run.pass.number === at.pass && !run.ended;
}

export async function readPass(services: Services, id: string): Promise<Pass> {
  const { data: run, version } = await getRun(services.store, id);
  return { services, run, runVersion: version, graph: await services.flows.get(run) };
}

/** Reads the run for a state of pass `at`, which ends here if it is no longer the run's current pass. */
export async function enterPass(services: Services, at: PassRef): Promise<Pass> {
  const pass = await readPass(services, at.run);
  if (isCurrent(pass.run, at)) return pass;
  if (!pass.run.ended) throw superseded(at);
  const { status } = pass.run.ended;
  const advice = status === 'SUCCEEDED' ? '' : ` A redrive cannot repeat its jobs: use "millrace restart ${at.run}".`;
  throw new Signal('Superseded', `Run ${at.run} has ended as ${status}.${advice}`);
}
