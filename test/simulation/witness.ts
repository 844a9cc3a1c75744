import type { RunRecord } from '../../lib/model/records.js';
import { isGood } from '../../lib/model/status.js';
import { type FlowPlan, isCleanUp, type JobPlan, parentsOf, restsOn } from './plan.js';
import type { Thread } from './sandbox.js';
import type { World } from './world.js';

interface Work {
  plan: FlowPlan;
  job: JobPlan;
  /** A subtask, a record, `reduce`, or nothing for the job as a whole. */
  unit: string;
  key: string;
  run: string;
  /** A reduce over failed subtasks, which is done again when they are. */
  isInVain: boolean;
}

/** One time that a job's code did a piece of work. */
export interface Effect extends Work {
  thread: Thread;
  attempt: number | undefined;
  end?: 'returned' | 'threw';
  endedAt?: number;
}

/** Hears from the jobs' own code, and checks that each piece of work was allowed to begin. */
export class Witness {
  count = 0;
  private readonly effects = new Map<string, Effect[]>();

  constructor(private readonly world: World) {}

  of(run: RunRecord, job: JobPlan, unit: string): Effect[] {
    const id = `${run.instance.key} ${job.name} ${unit}`;
    if (!this.effects.has(id)) this.effects.set(id, []);
    return this.effects.get(id) as Effect[];
  }

  called({ request: { tag, entry } }: Thread): void {
    if (tag && !this.world.records.leases.has(tag))
      this.world.broke('lease', `"${entry}" was called under lease ${tag}, which had been settled`);
  }

  began(work: Work): Effect {
    const { world } = this;
    const thread = world.timeline.current as Thread;
    const run = world.records.run(work.run);
    const effect = { ...work, thread, attempt: (thread.request.input as { call: Effect }).call.attempt };
    const history = this.of(run, work.job, work.unit);
    const what = `"${work.job.name}" ${work.unit} of ${run.id}`;
    world.trace?.(`begins ${what}`);
    this.count++;
    if (world.plans.get(run.bundle) !== work.plan) world.broke('version', `${what} ran another version's code`);
    if (history[0] && history[0].key !== work.key) world.broke('key', `${what} has a new ctx.key`);
    // A thread that wakes after its lease has been settled is not stopped in time. It was in doubt, and said to be.
    const isLate = thread.shift.troubled && !world.records.leases.has(thread.request.tag as string);
    if (!isLate) this.checkOrder(effect, run, what);
    // So it takes its place before the work that was claimed in its stead.
    const isLater = (other: Effect): boolean => world.records.orderOf(other.thread) > world.records.orderOf(thread);
    const at = isLate && history.some(isLater) ? history.findIndex(isLater) : history.length;
    history.splice(at, 0, effect);
    if (at > 0 && !this.mayRepeat(history.slice(0, at), effect)) world.broke('once', `${what} ran again unasked`);
    else if (history[at + 1] && !this.mayRepeat(history.slice(0, at + 1), history[at + 1]))
      world.broke('once', `${what} ran after the attempt that replaced it`);
    return effect;
  }

  ended(effect: Effect, end: Effect['end']): void {
    this.world.trace?.(`"${effect.job.name}" ${effect.unit} ${end}`);
    Object.assign(effect, { end, endedAt: this.world.timeline.now });
  }

  private checkOrder({ plan, job }: Effect, run: RunRecord, what: string): void {
    const { records } = this.world;
    if (run.ended) this.world.broke('order', `${what} began after its run had ended`);
    if (records.job(run, job.name)?.status !== 'RUNNING')
      this.world.broke('order', `${what} began in a job that is not running`);
    for (const parent of parentsOf(plan, job)) {
      // The jobs inside an embedded flow that never opened take its status later.
      if (parent.enclosing && !records.job(run, parent.enclosing.name)?.attempts) continue;
      const { status } = records.job(run, parent.name) ?? {};
      // A retry may reopen the failed parent of a clean-up job that has been let through.
      const isPast = isCleanUp(job) ? records.hasEnded(run, parent.name) : status && isGood(status);
      if (!isPast) this.world.broke('order', `${what} began while "${parent.name}" was ${status ?? 'READY'}`);
    }
  }

  /** Whether anything asked for the work to be done again, after the last of `earlier`. */
  private mayRepeat(earlier: Effect[], next: Effect): boolean {
    const { records, users } = this.world;
    const { job, unit } = next;
    const last = earlier.at(-1) as Effect;
    const { retries = 0, subtaskRetries = 0, failover } = job.options;
    const run = records.run(next.run);
    const restarts = records.runsSince(last.run, run);
    const asked = restarts.map(({ launchedBy }) => users.restarts.get(launchedBy));
    const isWhole = job.kind === 'job' || unit === 'reduce';
    if (isWhole && last.run === next.run && last.attempt === next.attempt) return false;

    const isRedone = (restart: RunRecord, at: number): boolean =>
      [...(asked[at]?.from ?? []), asked[at]?.reopen?.job].some(
        (name) => name && (name !== job.name || asked[at]?.from) && restsOn(records.planOf(restart), job, name),
      );
    if (restarts.some(isRedone)) return true;
    if (isCleanUp(job) && (restarts.length > 0 || run.epoch > 0)) return true;
    if (users.edited.has(`${run.instance.key} ${job.name} ${isWhole ? '' : unit}`)) return true;

    const { shift, request, toldToStopAt } = last.thread;
    // A fan-out's thread stops its subtasks itself when the function's time is up.
    const { endBy = toldToStopAt } = (request.input as { settings?: { endBy: number } }).settings ?? {};
    const wasToldToStop = Math.min(toldToStopAt, endBy) <= (last.endedAt ?? this.world.timeline.now);
    // A chunk is written again when it is retried or scanned, or when its commit may not have been saved.
    if (job.kind === 'chunks') return last.end === 'threw' || shift.troubled || Boolean(request.signal?.aborted);
    if (shift.troubled && (failover || asked.some((request) => request?.inDoubt === 'rerun'))) return true;
    if ((last.end ?? 'returned') === 'returned' && !wasToldToStop && !last.isInVain) return false;

    // It is known not to have succeeded, so a user may have it tried again, and so may its retries.
    if (restarts.length > 0) return true;
    const spent = earlier.filter((one) => one.run === next.run && !one.thread.shift.troubled).length;
    const spared = failover ? 5 : 0;
    return spent < (1 + retries + run.epoch + (job.kind === 'job' ? 0 : spared)) * (isWhole ? 1 : 1 + subtaskRetries);
  }
}
