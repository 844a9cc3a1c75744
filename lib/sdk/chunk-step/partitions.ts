import type { ChunkCounts } from '../../model/chunks.js';
import type { ChunkOutput } from '../chunks.js';
import type { FanOutOptions, SubtaskContext, SubtaskResult } from '../fan-out.js';
import { fileError } from '../io/address.js';
import { type Progress, SAVE_WITH_SKIPS, type SkipBatch, type StepContext, type StepOptions } from './progress.js';
import type { StepResult } from './step.js';

type PartitionContext = StepContext & SubtaskContext & { [SAVE_WITH_SKIPS](batch: SkipBatch): Promise<void> };

/** Named partitions are matched by name when a restart splits again. */
function idOf(partition: unknown): string {
  return typeof partition === 'object' ? JSON.stringify(partition) : String(partition);
}

async function runPartition(options: StepOptions, partition: unknown, subtask: PartitionContext): Promise<StepResult> {
  const { runStep } = await import('./step.js');
  // The fan-out saves a subtask's state however it ends, so the step works on a copy.
  const saved = subtask.state as { progress?: Progress; state?: string };
  const { params, inputs, scheduledTime, attempt, run, key, log, signal, secrets, worker, checkpoint } = subtask;
  const ctx = {
    ...{ params, inputs, scheduledTime, attempt, run, key, log, signal, secrets, worker, checkpoint, partition },
    state: JSON.parse(saved.state ?? '{}'),
    get workspace() {
      return subtask.workspace;
    },
  };
  const result = await runStep(options, ctx, structuredClone(saved.progress), async ({ progress, state, skips }) => {
    const before = { ...saved };
    Object.assign(saved, { progress: structuredClone(progress), state });
    try {
      await subtask[SAVE_WITH_SKIPS]({ first: progress.counts.skipped - skips.length, skips });
    } catch (error) {
      Object.assign(saved, { progress: undefined, state: undefined }, before);
      throw error;
    }
    return subtask.shouldYield;
  });
  return result ?? subtask.yield();
}

async function addUp(results: AsyncIterable<SubtaskResult<unknown, StepResult>>): Promise<ChunkOutput> {
  const total = { read: 0, written: 0, filtered: 0, skipped: 0 } satisfies Partial<ChunkCounts>;
  const states: unknown[] = [];
  const writers = new Map<string, string>();
  for await (const { id, result } of results) {
    if (!result) continue;
    for (const name of ['read', 'written', 'filtered', 'skipped'] as const) total[name] += result.output[name];
    if (result.output.state) states.push(result.output.state);
    for (const file of result.files) {
      const other = writers.get(file);
      if (other !== undefined)
        throw fileError('BadStep', `Partitions ${other} and ${id} both wrote ${file}. Name it after ctx.partition.`);
      writers.set(file, id);
    }
  }
  return states.length > 0 ? { ...total, state: states } : total;
}

/** A chunk step with partitions is a fan-out with a subtask for each. `chunks` holds the step's own options. */
export function asFanOut(given: object): object {
  const { read, process, write, size, skipLimit, skip, retryLimit, id, partitions, ...common } = given as StepOptions;
  const chunks = { read, process, write, size, skipLimit, skip, retryLimit, id, partitions };
  const fanOut: FanOutOptions<StepContext, unknown, StepResult, ChunkOutput> = {
    split: (ctx) => (partitions as NonNullable<typeof partitions>)(ctx),
    id: idOf,
    each: (partition, ctx) => runPartition(chunks, partition, ctx as PartitionContext),
    reduce: addUp,
    concurrency: 1,
    dispatch: 'leastLoaded',
  };
  return { ...common, ...fanOut, chunks };
}
