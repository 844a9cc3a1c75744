import { ProjectCode } from '../../lib/sandbox/entries/project.js';
import { type Flow, flow } from '../../lib/sdk/flow.js';
import type { FlowPlan, JobPlan } from './plan.js';
import { START } from './timeline.js';
import type { World } from './world.js';

/* A plan as a real flow, whose code tells the witness of all that it does. */

export const FLOW = 'settle';
export const SCHEDULE = 'minutely';
export const PARTITIONS = ['x', 'y'];

const MINUTE = 60_000;

export function fireTimes({ schedule }: FlowPlan): number[] {
  return Array.from({ length: schedule?.fires ?? 0 }, (_, at) => (Math.ceil(START / MINUTE) + at) * MINUTE);
}

const ownName = (name: string): string => name.slice(name.indexOf(':') + 1);

const range = (length: number): number[] => Array.from({ length }, (_, at) => at);

function declare(world: World, plan: FlowPlan, into: Flow, job: JobPlan): void {
  const { timeline, dice, witness } = world;
  /** Does one piece of work for each unit, such as a charge. */
  const act = async (ctx, units: string[], keys: string[] = [ctx.key], isInVain = false): Promise<void> => {
    const effects = units.map((unit, at) => witness.began({ plan, job, unit, key: keys[at], run: ctx.run, isInVain }));
    const signal = job.heedsSignal ? ctx.signal : undefined;
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        signal?.removeEventListener('abort', wake);
        resolve();
      };
      timeline.after(timeline.current, signal?.aborted ? 0 : dice.upTo(job.longestMs), wake);
      signal?.addEventListener('abort', wake);
    });
    const throws = signal?.aborted || dice.chance(job.flaky);
    for (const effect of effects) witness.ended(effect, throws ? 'threw' : 'returned');
    signal?.throwIfAborted();
    if (throws) throw new Error('The bank said no');
  };
  const name = ownName(job.name);
  const options = { ...job.options, after: job.after.map(ownName), when: job.skipped ? () => false : undefined };
  if (job.kind === 'embed') {
    const inner = flow(`${name}-inner`);
    for (const member of job.members) declare(world, plan, inner, member);
    into.embed(name, inner, options);
  } else if (job.kind === 'job') {
    const run = async (ctx) => {
      await act(ctx, ['']);
      if (job.items % 2) ctx.state.attempt = ctx.attempt;
      return { job: job.name, run: ctx.run, attempt: ctx.attempt };
    };
    into.job(name, { ...options, run });
  } else if (job.kind === 'fanOut') {
    const reduce = async (results, ctx) => {
      const statuses: string[] = [];
      for await (const { status } of results) statuses.push(status);
      const succeeded = statuses.filter((status) => status === 'SUCCEEDED').length;
      await act(ctx, ['reduce'], undefined, succeeded < statuses.length);
      return { succeeded };
    };
    const each = async (item: number, ctx) => {
      await act(ctx, [`${item}`]);
      if (item % 3 === 1) ctx.state.attempt = ctx.attempt;
      return item;
    };
    into.fanOut(name, { ...options, split: () => range(job.items), each, reduce: job.reduces ? reduce : undefined });
  } else
    into.chunks(name, {
      ...options,
      partitions: job.partitioned ? () => PARTITIONS : undefined,
      read: (ctx) => range(job.items).map((item) => `${ctx.partition ?? ''}${item}`),
      write: (items, ctx) => act(ctx, items as string[], [...ctx.keys]),
    });
}

export function codeOf(world: World, plan: FlowPlan): ProjectCode {
  const { failureAction, maxParallel, hasIdentity, schedule } = plan;
  const settle = flow(FLOW, { failureAction, maxParallel, identity: hasIdentity ? ['date'] : undefined });
  for (const job of plan.jobs) declare(world, plan, settle, job);
  if (schedule)
    settle.schedule(SCHEDULE, {
      cron: '* * * * *',
      end: new Date((fireTimes(plan).at(-1) as number) + 1000).toISOString(),
      overlap: schedule.overlap as never,
      catchUp: schedule.catchUp as never,
      params: { date: '{scheduled:HHmm}' },
    });
  return new ProjectCode({ settle });
}
