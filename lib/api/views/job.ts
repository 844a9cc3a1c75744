import * as z from 'zod';
import { type Hold, mustStop } from '../../model/admission.js';
import type { JobNode } from '../../model/graph.js';
import type { JobRecord, Payload } from '../../model/records.js';
import { slotsOf } from '../../model/run-settings.js';
import { isFinal, JOB_STATUSES, type JobStatus } from '../../model/status.js';
import { describeQueued } from '../../pools/queued.js';
import { kindOf } from '../../runtime/kinds/index.js';
import type { Pass as RunPass } from '../../runtime/pass.js';
import { readJobs } from '../../store/jobs.js';
import { loadPayload } from '../../store/payloads.js';
import { allWaiters } from '../../store/waiters.js';
import { decisionView, errorView, isoTime, time, viewDecision, viewError } from './common.js';

type Pass = Omit<RunPass, 'runVersion'>;

const status = z.enum(JOB_STATUSES);
const span = { startedAt: time.nullable(), endedAt: time.nullable(), error: errorView.nullable() };

export const jobView = z.object({
  kind: z.string(),
  after: z.array(z.string()),
  within: z.string().nullable().describe('The embedded flow that holds the job'),
  status,
  attempts: z.int(),
  ...span,
  output: z.unknown(),
  outputOmitted: z.boolean().optional().describe('The output did not fit this answer. Ask for the job alone.'),
  counts: z.record(z.string(), z.number()).nullable(),
  waitingFor: z.string().nullable(),
  unmetCondition: z.string().nullable().describe('The condition that was false, if that is why the job was cancelled'),
  worker: z.string().nullable().describe("The pool's worker that last had the job"),
  outputFiles: z.array(z.object({ address: z.string(), bytes: z.int() })),
  carriedFrom: z.string().nullable().describe('The earlier run that did the work'),
  markedSucceeded: decisionView.nullable(),
  pastAttempts: z.array(z.object({ attempt: z.int(), status, ...span })),
});

export type JobView = z.infer<typeof jobView>;

/** The bytes of outputs that one answer may still hold. A Lambda function can return 6 MB. */
export class OutputBudget {
  constructor(private left = 4 * 1024 * 1024) {}

  admits(output: Payload): boolean {
    const bytes = typeof output === 'string' ? Buffer.byteLength(output) : output.bytes;
    if (bytes > this.left) return false;
    this.left -= bytes;
    return true;
  }
}

function holdsFailure(node: JobNode, jobs: readonly JobRecord[]): boolean {
  return node.members.some((member) => jobs[member.index]?.fatal || holdsFailure(member, jobs));
}

/** Some statuses follow from the run's header, so they are worked out here and never stored. */
function shownStatus({ run }: Pass, node: JobNode, jobs: readonly JobRecord[]): JobStatus {
  const { status: stored, keptAs } = jobs[node.index] as JobRecord;
  if (keptAs) return keptAs;
  if (stored === 'READY' && run.disabled.includes(node.name)) return 'DISABLED';
  if (stored !== 'RUNNING') return stored;
  if (mustStop(run, node)) return 'KILLING';
  return holdsFailure(node, jobs) ? 'FAILED_FINISHING' : stored;
}

function describeHold({ run, graph }: Pass, hold: Hold): string | null {
  switch (hold.on) {
    case 'job':
      return hold.run ? `run ${hold.run}` : null;
    case 'slot':
      return `a free slot (maxParallel is ${slotsOf({ run, graph })})`;
    case 'turn':
      return `run ${run.behind?.at(-1)}${run.behind?.[1] ? ' and those before it' : ''} to end`;
    case 'resume':
      return 'the run to be resumed';
    default:
      return null;
  }
}

function waitingFor(pass: Pass, node: JobNode, jobs: readonly JobRecord[], hold: Hold | undefined): string | null {
  const job = jobs[node.index] as JobRecord;
  if (job.keptAs || (job.status !== 'READY' && job.status !== 'QUEUED')) return null;
  if (job.notBefore !== undefined) return `its retry at ${isoTime(job.notBefore)}`;
  const parents = node.parents.filter(({ index }) => !isFinal((jobs[index] as JobRecord).status));
  if (parents.length === 0) return hold ? describeHold(pass, hold) : null;
  const more = parents.length > 3 ? ` and ${parents.length - 3} more` : '';
  return (
    parents
      .slice(0, 3)
      .map(({ name }) => name)
      .join(', ') + more
  );
}

/** The given jobs of a run, by name. */
export async function viewJobs(
  pass: Pass,
  budget: OutputBudget,
  nodes = pass.graph.jobs,
): Promise<Record<string, JobView>> {
  const { services, run, graph } = pass;
  const [jobs, waiters, piped] = await Promise.all([
    readJobs(services.store, run, graph),
    run.ended ? [] : allWaiters(services.store, run.id),
    run.ended || !run.follows ? [] : allWaiters(services.store, run.follows),
  ]);
  const holds = new Map(
    [...waiters, ...piped].flatMap(({ data: { step, hold } }) =>
      step.op === 'job' && step.at.run === run.id ? [[step.job, hold] as const] : [],
    ),
  );
  const queued = await describeQueued(pass, jobs);
  const view = async (node: JobNode): Promise<[string, JobView]> => {
    const job = jobs[node.index] as JobRecord;
    const files = job.outputFiles && budget.admits(job.outputFiles) ? job.outputFiles : undefined;
    const omitted = job.output !== undefined && !budget.admits(job.output);
    const output = omitted ? undefined : await loadPayload(services.blobs, job.output);
    return [
      node.name,
      {
        kind: node.spec.kind,
        after: node.spec.after,
        within: node.spec.within ?? null,
        status: shownStatus(pass, node, jobs),
        attempts: job.attempts,
        startedAt: isoTime(job.startedAt),
        endedAt: isoTime(job.endedAt),
        output: output === undefined ? null : JSON.parse(output),
        ...((omitted || files !== job.outputFiles) && { outputOmitted: true }),
        error: viewError(job.error),
        counts: (job.open ? await kindOf(node).counts?.(services, job) : undefined) ?? job.counts ?? null,
        waitingFor: queued.get(node.index) ?? waitingFor(pass, node, jobs, holds.get(node.index)),
        unmetCondition: (job.unmet && node.spec.condition) || null,
        worker: job.worker ?? null,
        outputFiles: JSON.parse((await loadPayload(services.blobs, files)) ?? '[]'),
        carriedFrom: job.carriedFrom ?? null,
        markedSucceeded: viewDecision(job.markedSucceeded),
        pastAttempts: (job.pastAttempts ?? []).map((past) => ({
          ...past,
          startedAt: isoTime(past.startedAt),
          endedAt: isoTime(past.endedAt),
          error: viewError(past.error),
        })),
      },
    ];
  };
  return Object.fromEntries(await Promise.all(nodes.map(view)));
}
