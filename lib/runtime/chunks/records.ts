import { CHUNK_LIMITS, type Skip } from '../../model/chunks.js';
import { nameKey } from '../../model/ids.js';
import type { JobRecord, Lease, Payload } from '../../model/records.js';
import type { JobSpec } from '../../model/spec.js';
import { sealedOf } from '../../model/subtasks/records.js';
import type { Write } from '../../ports/store.js';
import type { SkipBatch } from '../../sdk/chunk-step/progress.js';
import type { ChunkOutput } from '../../sdk/chunks.js';
import { putSkips, type StoredSkip } from '../../store/skips.js';
import type { Attempt } from '../attempt.js';

/** A chunk step's `JobRecord.progress`. */
export type ChunksProgress = {
  /** Where its skips are stored. */
  series: string;
  /** The step's own Progress, as JSON text. */
  saved: Payload;
  settled: number;
  skipped: number;
};

export function progressOf(job: JobRecord): ChunksProgress | undefined {
  return job.progress as ChunksProgress | undefined;
}

/** Where a job's skips are, and how many there were in this run, where that is known. */
export function skipSeriesOf(spec: JobSpec, job: JobRecord): { key: string; count: number } | undefined {
  if (!job.progress) return undefined;
  if (spec.kind === 'fanOut') return { key: `${sealedOf(job)?.states}/skips`, count: Number.POSITIVE_INFINITY };
  const { series, skipped } = job.progress as ChunksProgress;
  return { key: series, count: skipped };
}

/** The write, if any, that goes with a checkpoint of a partition. */
export async function partitionSkips<T extends { lease?: Lease | undefined }>(
  attempt: Attempt<T>,
  partition: string,
  batch: SkipBatch | undefined,
): Promise<Write[]> {
  const series = skipSeriesOf(attempt.node.spec, attempt.job);
  if (!series || !batch?.skips.length) return [];
  return [putSkips(series.key, nameKey(partition), batch.first, await packSkips(attempt, batch.skips, partition))];
}

/** The counters in the output of a step with partitions. */
export function itemCountsOf(output: string | undefined): Record<string, number> {
  const { read, written, filtered, skipped } = JSON.parse(output as string) as ChunkOutput;
  return { read, written, filtered, skipped };
}

export async function packSkips<T extends { lease?: Lease | undefined }>(
  attempt: Attempt<T>,
  skips: Skip[],
  partition?: string,
): Promise<Payload> {
  const mask = (text: string | undefined): string | undefined =>
    text && attempt.masker.maskCut(text, CHUNK_LIMITS.skipTextLength);
  const stored = skips.map(
    (skip): StoredSkip => ({
      ...skip,
      place: mask(skip.place),
      item: mask(skip.item),
      error: attempt.masker.maskFailure(skip.error),
      run: attempt.pass.run.id,
      partition,
    }),
  );
  return (await attempt.save(JSON.stringify(stored))) as Payload;
}
