import { searchSubtasks } from '../../lib/control/subtasks/search.js';
import { IN_DOUBT } from '../../lib/model/errors.js';
import type { JobRecord, RunRecord } from '../../lib/model/records.js';
import { idOf } from '../../lib/model/subtasks/lines.js';
import { SUBTASK_STATUSES, shownStatus } from '../../lib/model/subtasks/marks.js';
import { sealedOf } from '../../lib/model/subtasks/records.js';
import { type FireRecord, firesBetween } from '../../lib/store/fires.js';
import type { Storage } from '../../lib/store/subtasks.js';
import { FLOW, fireTimes, PARTITIONS, SCHEDULE } from './code.js';
import { allJobs, type JobPlan } from './plan.js';
import type { World } from './world.js';

/* What must hold once all is over: the records agree with each other, and with what the jobs' code did. */

export const PROJECT = 'bank';

export function fireAt({ table }: World, at: number): FireRecord | undefined {
  return table.query<FireRecord>(firesBetween({ project: PROJECT, flow: FLOW, name: SCHEDULE }, at, at + 1)).items[0]
    ?.data;
}

function auditFires(world: World): void {
  const runs = [...world.records.runs.values()].filter((run) => run.launchedBy === `schedule ${SCHEDULE}`);
  const times = fireTimes(world.plan);
  for (const at of new Set([...times, ...runs.map(({ scheduledTime }) => scheduledTime)])) {
    const fire = fireAt(world, at);
    const launched = runs.filter(({ scheduledTime }) => scheduledTime === at).map(({ id }) => id);
    if (!fire || !times.includes(at) || launched.join() !== (fire.outcome === 'run' ? fire.run : ''))
      world.broke('fire', `The fire at ${at} has the record ${JSON.stringify(fire)} and the runs [${launched}]`);
  }
}

function mustBeDone(world: World, run: RunRecord, job: JobPlan, unit: string): void {
  if (!world.witness.of(run, job, unit).some(({ end }) => end === 'returned'))
    world.broke('done', `"${job.name}" ${unit} of ${run.id} reads as succeeded, but its code never did`);
}

async function auditSubtasks(world: World, run: RunRecord, job: JobPlan, record: JobRecord): Promise<void> {
  const sealed = sealedOf(record);
  // A job that did not open in this run shows the ledger of an earlier one.
  if (!sealed || sealed.opened.run !== run.id || !record.counts) return;
  const storage = { store: world.table.store, blobs: { get: async (key: string) => world.bucket.get(key) } };
  const { items } = await searchSubtasks(storage as Storage, sealed, { ended: true }, { limit: 100 });
  const count = (status: string): number => items.filter(({ mark }) => shownStatus(mark, true) === status).length;
  const found = Object.fromEntries(SUBTASK_STATUSES.map((status) => [status.toLowerCase(), count(status)]));
  found.total = job.partitioned ? PARTITIONS.length : job.items;
  if (items.length !== found.total || Object.keys(found).some((name) => record.counts?.[name] !== found[name])) {
    const counts = `${JSON.stringify(record.counts)}, and its subtasks are ${JSON.stringify(found)}`;
    world.broke('counts', `"${job.name}" of ${run.id} counts ${counts}`);
  }
  if (job.partitioned) return;
  for (const { mark, line } of items) if (mark === 'succeeded') mustBeDone(world, run, job, idOf(line));
}

function auditChunks(world: World, run: RunRecord, job: JobPlan, { counts = {} }: JobRecord): void {
  const units = (job.partitioned ? PARTITIONS : ['']).flatMap((partition) =>
    Array.from({ length: job.items }, (_, item) => partition + item),
  );
  const written = units.filter((unit) => world.witness.of(run, job, unit).some(({ end }) => end === 'returned'));
  if (counts.written + counts.skipped !== units.length || counts.written > written.length)
    world.broke('counts', `"${job.name}" of ${run.id} wrote [${written}] of [${units}]: ${JSON.stringify(counts)}`);
}

export async function audit(world: World): Promise<void> {
  auditFires(world);
  for (const run of world.records.runs.values())
    for (const job of allJobs(world.records.planOf(run))) {
      const record = world.records.job(run, job.name) as JobRecord;
      if (job.kind === 'fanOut' || job.partitioned) await auditSubtasks(world, run, job, record);
      if (job.kind === 'chunks' && record.error?.code === IN_DOUBT)
        world.broke('doubt', `The chunk step "${job.name}" of ${run.id} is in doubt`);
      if (record.status !== 'SUCCEEDED' || record.markedSucceeded) continue;
      if (job.kind === 'job') mustBeDone(world, run, job, '');
      if (job.kind === 'fanOut' && job.reduces) mustBeDone(world, run, job, 'reduce');
      if (job.kind === 'chunks') auditChunks(world, run, job, record);
    }
}
