import type { Hold } from '../model/admission.js';
import type { FlowGraph, JobNode } from '../model/graph.js';
import { currentJob, type JobRecord, type RunRecord } from '../model/records.js';
import { isFinal } from '../model/status.js';
import { jobKey } from '../store/jobs.js';
import { runKey, updateRun } from '../store/runs.js';
import type { Pass } from './pass.js';

/* What keeps a job waiting for an earlier run of its flow: the overlaps `queue`, `replace` and `pipeline`. */

/**
 * Signing in as a follower changes the earlier run's header, and that run ends by a conditional write to the same
 * header. So either it ends first, and that is seen here, or its end sees the follower and wakes it.
 */
async function awaitTurn({ services, run }: Pass, behind: string[]): Promise<Hold | undefined> {
  const { store, clock } = services;
  for (const id of behind.toReversed()) {
    const earlier = await updateRun(store, id, (other) =>
      other.ended || other.followers?.includes(run.id)
        ? undefined
        : { ...other, followers: [...(other.followers ?? []), run.id] },
    );
    if (!earlier.ended) return { on: 'turn' };
  }
  await updateRun(store, run.id, (own) =>
    own.behind && !own.ended ? { ...own, behind: undefined, startedAt: clock.now() } : undefined,
  );
  return undefined;
}

function entryJobs(node: JobNode): JobNode[] {
  return node.members.length === 0
    ? [node]
    : node.members.filter(({ parents }) => parents.length === 0).flatMap(entryJobs);
}

function nextJobs(node: JobNode): JobNode[] {
  return node.children.length === 0 && node.enclosing ? nextJobs(node.enclosing) : node.children.flatMap(entryJobs);
}

/** The jobs of the earlier run that a job follows, at each of Azkaban's levels. An embedded flow follows none itself. */
function followedJobs(earlier: FlowGraph, node: JobNode, level: number): JobNode[] {
  if (node.spec.kind === 'embed') return [];
  if (level === 3) return earlier.topLevel.filter(({ children }) => children.length === 0);
  return [node, ...(level === 2 ? nextJobs(node) : [])].flatMap(({ name }) => earlier.find(name) ?? []);
}

async function awaitPipeline({ services, run }: Pass, node: JobNode, id: string): Promise<Hold | undefined> {
  const earlier = (await services.store.get<RunRecord>(runKey(id)))?.data;
  if (!earlier || earlier.ended) return undefined;
  const followed = followedJobs(await services.flows.get(earlier), node, run.pipelineLevel ?? 1).filter(
    ({ name }) => !earlier.disabled.some((disabled) => name.startsWith(`${disabled}:`)),
  );
  const jobs = await services.store.getMany<JobRecord>(followed.map(({ index }) => jobKey(id, index)));
  const unfinished = followed.find((_, at) => !isFinal(currentJob(jobs[at]?.data, earlier).status));
  return unfinished && { on: 'job', job: unfinished.index, run: id };
}

export async function holdBehindEarlierRuns(pass: Pass, node: JobNode, job: JobRecord): Promise<Hold | undefined> {
  const { behind, follows, stopping, windingDown } = pass.run;
  if (job.status !== 'READY' && job.status !== 'QUEUED') return undefined;
  // A run that is stopped in the queue never gets its turn.
  if (behind) return stopping || windingDown ? { on: 'turn' } : awaitTurn(pass, behind);
  return follows === undefined || job.attempts > 0 ? undefined : awaitPipeline(pass, node, follows);
}
