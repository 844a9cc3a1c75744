import { conflict, invalid, type Refusal } from '../model/errors.js';
import type { FlowGraph } from '../model/graph.js';
import { encodeJson, type Json } from '../model/json.js';
import { LIMITS } from '../model/limits.js';
import { type Decision, type JobRecord, type RunRecord, reopened, runStatus } from '../model/records.js';
import type { Write } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { instanceOf } from '../store/instances.js';
import { jobKey } from '../store/jobs.js';
import { savePayload } from '../store/payloads.js';
import { putLookAgain, type RemovedRun } from '../store/retention.js';
import { getRun, instanceFolder, putInstance, putRun } from '../store/runs.js';
import { hasSucceeded } from './job-history.js';

type Decider = Omit<Decision, 'at'>;

/** Why nothing more can be done with the instance whose latest run this is. Only an explicit `redo` opens a complete one. */
export function whyClosed(latest: RunRecord | RemovedRun, { redo = false } = {}): Refusal | undefined {
  const { id, ended, abandoned } = latest;
  const instance = `This instance of "${latest.flow}"`;
  if (!ended)
    return conflict('AlreadyRunning', `${instance} is already running, as run ${id} (${runStatus(latest)}).`, id);
  if (abandoned) return conflict('Abandoned', `${instance} was abandoned by ${abandoned.by} after run ${id}.`, id);
  if (ended.status !== 'SUCCEEDED' || redo) return undefined;
  return conflict('AlreadyComplete', `${instance} is already complete: run ${id} succeeded.`, id);
}

export function whyNotRestartable(latest: RunRecord, { spec }: FlowGraph): Refusal | undefined {
  if (spec.restartable !== false) return undefined;
  const message = `Flow "${spec.name}" is not restartable, and this instance has had its run: ${latest.id} (${runStatus(latest)}).`;
  return conflict('NotRestartable', message, latest.id);
}

/** Changes an instance that is at rest. A restart at the same moment either sees the change or makes this look again. */
async function amendInstance<T>(
  { store }: Services,
  id: string,
  change: (latest: RunRecord, version: number) => Promise<{ writes: Write[]; result: T }>,
): Promise<T> {
  const { data: named } = await getRun(store, id);
  for (;;) {
    const { record, latest } = await instanceOf(store, named);
    const refusal = whyClosed(latest.data);
    if (refusal) throw refusal;
    const { writes, result } = await change(latest.data, latest.version);
    if (await store.write([putInstance(latest.data, record), ...writes])) return result;
  }
}

/** Closes a run's instance for good. Returns the instance's last run, which bears the mark. */
export function abandonInstance(services: Services, id: string, decider: Decider): Promise<RunRecord> {
  return amendInstance(services, id, async (latest, version) => {
    const result = { ...latest, abandoned: { ...decider, at: services.clock.now() } };
    return { writes: [putRun(result, version), putLookAgain(latest.id, result.abandoned.at)], result };
  });
}

/** Records that a job's work was done some other way, so that a restart goes on after it. */
export function markJobSucceeded(
  services: Services,
  id: string,
  { job: name, output, ...decider }: Decider & { job: string; output?: Json | undefined },
): Promise<RunRecord> {
  const { store, blobs, flows, clock } = services;
  return amendInstance(services, id, async (run) => {
    if (run.id !== id)
      throw conflict('NotLatestRun', `Run ${id} has been restarted since. Mark the job in run ${run.id}.`, run.id);
    const node = (await flows.get(run)).named(name);
    if (node.spec.kind === 'embed') throw invalid(`"${name}" is an embedded flow. Mark the jobs inside it.`, 'job');
    const key = jobKey(id, node.index);
    const job = (await store.get<JobRecord>(key))?.data as JobRecord;
    if (hasSucceeded({ run, node, job }))
      throw conflict('JobSucceeded', `Job "${name}" has already succeeded in run ${id}.`, id);
    const data: JobRecord = {
      ...reopened({ ...job, keptAs: undefined }),
      status: 'SUCCEEDED',
      startedAt: job.startedAt,
      endedAt: job.endedAt,
      counts: job.counts,
      output: output === undefined ? undefined : await savePayload(blobs, instanceFolder(run), outputText(output)),
      doubtFrom: undefined,
      markedSucceeded: { ...decider, at: clock.now() },
    };
    return { writes: [{ put: key, data }], result: run };
  });
}

function outputText(output: Json): string {
  try {
    return encodeJson(output, 'The output', LIMITS.outputBytes) as string;
  } catch (error) {
    throw invalid((error as Error).message, 'output');
  }
}
