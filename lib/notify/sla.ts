import { killIfLive } from '../control/overlap.js';
import { formatDuration } from '../model/duration.js';
import type { FlowGraph } from '../model/graph.js';
import { toldOfMisses } from '../model/recipients.js';
import type { JobRecord, RunRecord } from '../model/records.js';
import type { SlaRule } from '../model/schedule-spec.js';
import { isGood } from '../model/status.js';
import { ABSENT, type Item, type Store } from '../ports/store.js';
import { notifyOf, slaOf } from '../runtime/aftermath.js';
import type { Services } from '../runtime/services.js';
import { type ErrandOf, finished, putErrand } from '../store/errands.js';
import { latestRun } from '../store/fires.js';
import { readJobs } from '../store/jobs.js';
import { runPartition } from '../store/keys.js';
import { getRun } from '../store/runs.js';
import { noticesFor, reportOnRun } from './compose.js';
import { postNotices } from './deliver.js';

/** A run, or one attempt of a job, as an SLA sees it. */
interface Span {
  attempt: number;
  startedAt?: number | undefined;
  /** When it did what the rule asks, if it has. */
  metAt: number | undefined;
}

async function spanOfRun(store: Store, run: RunRecord, { must }: SlaRule): Promise<Span> {
  const span = { attempt: 0, startedAt: run.behind ? undefined : run.startedAt };
  if (must !== 'succeed' || !run.ended) return { ...span, metAt: run.ended?.at };
  // A restart that succeeds in time keeps the promise too.
  const { ended } = await latestRun(store, run.id);
  return { ...span, metAt: ended?.status === 'SUCCEEDED' ? ended.at : undefined };
}

function spansOfJob(job: JobRecord, { must }: SlaRule): Span[] {
  if (job.carriedFrom) return [];
  const past = (job.pastAttempts ?? []).map((attempt) => ({ ...attempt, metAt: attempt.endedAt }));
  const metAt = must !== 'succeed' || isGood(job.status) ? job.endedAt : undefined;
  return [...past, { attempt: job.attempts, startedAt: job.startedAt, metAt }];
}

/** Acts once on each SLA that the run has missed. Returns when the next may be missed, if any still can. */
export async function enforceSlas(services: Services, run: RunRecord, graph: FlowGraph): Promise<number | undefined> {
  const { store, clock } = services;
  const rules = slaOf(run, graph);
  const now = clock.now();
  const jobs = rules.some(({ job }) => job !== undefined) ? await readJobs(store, run, graph) : [];
  let next: number | undefined;
  for (const [index, rule] of rules.entries()) {
    const job = rule.job === undefined ? undefined : jobs[graph.named(rule.job).index];
    for (const { attempt, startedAt, metAt } of job ? spansOfJob(job, rule) : [await spanOfRun(store, run, rule)]) {
      const due = startedAt === undefined ? undefined : startedAt + rule.ms;
      if (due === undefined || (metAt !== undefined && metAt < due)) continue;
      if (due > now) {
        next = Math.min(next ?? due, due);
        continue;
      }
      // A job's kill is its supervisor's to make: see `outerLimits`.
      if (rule.kill && !job && !run.ended && !run.stopping) await killIfLive(services, run.id);
      const mark = { pk: runPartition(run.id), sk: `sla/${index}/${attempt}` };
      if (rule.alert === false || (await store.get(mark))) continue;
      const subject = job ? `Attempt ${attempt} of job ${JSON.stringify(rule.job)}` : 'The run';
      const verdict = `did not ${rule.must ?? 'finish'} within ${formatDuration(rule.ms)}`;
      const report = await reportOnRun(
        services,
        { run, graph },
        { event: 'sla', headline: 'missed its SLA', summary: `${subject} ${verdict}.` },
      );
      const notices = noticesFor(services, rule.to ?? toldOfMisses(notifyOf(run, graph)), report);
      await postNotices(services, notices, [{ put: mark, data: now, expect: ABSENT }]);
    }
  }
  return next;
}

/** A run may have ended late between two sweeps, or failed early with time left on an SLA that asks for success. */
export async function judgeSlasAfterEnd(services: Services, errand: Item<ErrandOf<'sla'>>): Promise<void> {
  const { store, flows } = services;
  const { data: run } = await getRun(store, errand.data.run);
  const next = await enforceSlas(services, run, await flows.get(run));
  await store.write([next === undefined ? finished(errand) : putErrand(errand.data, next, errand.version)]);
}
