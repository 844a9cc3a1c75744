import { currentJob, type JobRecord, type Lease, type RunRecord } from '../../lib/model/records.js';
import { isBad, isFinal, isGood, type JobStatus } from '../../lib/model/status.js';
import { statusOf, unpack } from '../../lib/model/subtasks/marks.js';
import type { PageRecord } from '../../lib/model/subtasks/records.js';
import { jobKey } from '../../lib/store/jobs.js';
import type { Row } from './memory-store.js';
import { allJobs, type FlowPlan } from './plan.js';
import type { Thread } from './sandbox.js';
import type { World } from './world.js';

/** Sees every commit to the store, and checks that none takes back what was final. */
export class Records {
  readonly runs = new Map<string, RunRecord>();
  /** The ids of the leases that records now hold. */
  readonly leases = new Set<string>();
  private readonly claimOrder = new Map<string, number>();
  private readonly attempts = new Map<string, JobStatus>();
  private readonly ended = new Set<string>();

  constructor(private readonly world: World) {}

  run(id: string): RunRecord {
    return this.runs.get(id) as RunRecord;
  }

  planOf(run: RunRecord): FlowPlan {
    return this.world.plans.get(run.bundle) as FlowPlan;
  }

  job(run: RunRecord, name: string): JobRecord | undefined {
    return this.world.table.row(this.keyOf(run, name))?.data as JobRecord | undefined;
  }

  /** Whether the job has been final at any time in this run. */
  hasEnded(run: RunRecord, name: string): boolean {
    const { pk, sk } = this.keyOf(run, name);
    return this.ended.has(pk + sk);
  }

  orderOf({ request }: Thread): number {
    return this.claimOrder.get(request.tag as string) ?? 0;
  }

  /** The runs of an instance that came after `earlier`, up to and including `run`. */
  runsSince(earlier: string, run: RunRecord): RunRecord[] {
    if (run.id === earlier) return [];
    return [...(run.restartOf ? this.runsSince(earlier, this.run(run.restartOf)) : []), run];
  }

  committed(rows: Row[]): void {
    // A job's write is judged by the header that is committed with it.
    const isHeader = ({ pk }: Row): number => Number(pk.endsWith('/runs'));
    for (const row of rows.sort((a, b) => isHeader(b) - isHeader(a))) {
      const { pk, sk, data, before } = row;
      // A pool worker's record holds the load of the real machine.
      this.world.trace?.(`stores ${pk} ${sk}`, pk.startsWith('#pool') ? undefined : data);
      this.noteLease(row);
      if (isHeader(row)) this.checkRun(data as RunRecord, before?.data as RunRecord);
      else if (sk.startsWith('job/')) this.checkJob(row);
      else if (before && pk.includes('/fires/')) this.checkFire(row, before);
      else if (before && (data as PageRecord)?.marks) this.checkPage(row, before);
    }
  }

  private keyOf(run: RunRecord, name: string) {
    return jobKey(
      run.id,
      allJobs(this.planOf(run)).findIndex((job) => job.name === name),
    );
  }

  private noteLease({ data, before, pk, sk }: Row): void {
    const [lease, lapsed] = [data, before?.data].map((record) => (record as { lease?: Lease })?.lease?.id);
    if (lease === lapsed) return;
    if (lapsed) this.leases.delete(lapsed);
    if (!lease) return;
    if (this.claimOrder.has(lease)) this.world.broke('final', `${pk} ${sk} has lease ${lease} back`);
    this.leases.add(lease);
    this.claimOrder.set(lease, this.claimOrder.size);
  }

  private checkRun(run: RunRecord, before: RunRecord | undefined): void {
    const { world } = this;
    if (!before) {
      const others = [...this.runs.values()].filter(({ instance }) => instance.key === run.instance.key);
      const rival = others.find(({ ended, instance }) => !ended || instance.run === run.instance.run);
      if (rival) world.broke('instance', `${run.id} and ${rival.id} are the same run of one instance, or overlap`);
    }
    this.runs.set(run.id, run);
    if (before && before.bundle !== run.bundle) world.broke('version', `${run.id} has changed its code`);
    if (before?.ended && (before.ended.status !== run.ended?.status || before.ended.at !== run.ended.at))
      world.broke('final', `${run.id} had ended as ${before.ended.status}`);
    if (!run.ended || before?.ended) return;
    for (const { name } of allJobs(this.planOf(run))) {
      const { status } = currentJob(this.job(run, name), run);
      if (!(run.ended.status === 'SUCCEEDED' ? isGood(status) : isFinal(status)))
        world.broke('ends', `${run.id} ended as ${run.ended.status} while "${name}" was ${status}`);
    }
    world.users.sawEnd(run);
  }

  private checkJob({ pk, sk, data, before }: Row): void {
    const { world } = this;
    const job = data as JobRecord;
    const was = before?.data as JobRecord | undefined;
    const run = this.runs.get(pk.slice(pk.lastIndexOf('/') + 1));
    if (isFinal(job.status)) this.ended.add(pk + sk);
    // A restart stores its jobs before its header.
    if (!run) return;
    const what = `Job ${sk} of ${run.id}`;
    if (run.ended && !job.markedSucceeded && job.status !== was?.status)
      world.broke('final', `${what} became ${job.status} after the run's end`);
    if (was && isFinal(was.status) && job.status !== was.status && !run.ended) {
      const isRetried = run.epoch > was.epoch && (isBad(was.status) || was.belowFailure);
      if (!isRetried) world.broke('final', `${what} went from ${was.status} to ${job.status}`);
    }
    const past = job.pastAttempts ?? [];
    const isCurrent = job.attempts > (past.at(-1)?.attempt ?? 0) && !job.carriedFrom && !job.markedSucceeded;
    for (const { attempt, status } of isCurrent ? [...past, { attempt: job.attempts, status: job.status }] : past) {
      const known = this.attempts.get(`${pk}${sk}/${attempt}`);
      if (known && known !== status)
        world.broke('final', `${what}: attempt ${attempt} went from ${known} to ${status}`);
      if (isFinal(status)) this.attempts.set(`${pk}${sk}/${attempt}`, status);
    }
    const plan = this.planOf(run);
    if (plan.maxParallel && job.lease && !was?.lease) {
      const running = allJobs(plan).filter(({ name, kind }) => kind !== 'embed' && this.job(run, name)?.lease);
      if (running.length > plan.maxParallel) world.broke('order', `${what} passed maxParallel`);
    }
    world.users.sawProgress(run);
  }

  private checkFire({ sk, data }: Row, before: Row): void {
    if ((data as { run?: string }).run !== (before.data as { run?: string }).run)
      this.world.broke('fire', `The fire at ${sk} was recorded twice`);
  }

  private checkPage({ pk, sk, data }: Row, before: Row): void {
    if (this.world.users.edited.size > 0) return;
    const marks = unpack((data as PageRecord).marks);
    unpack((before.data as PageRecord).marks).forEach((mark, offset) => {
      if (isFinal(statusOf(mark)) && marks[offset] !== mark)
        this.world.broke('final', `Subtask ${offset} of ${pk} ${sk} went from ${mark} to ${marks[offset]}`);
    });
  }
}
