import type { Skip } from '../../model/chunks.js';
import type { JobRecord, Lease, Payload } from '../../model/records.js';
import type { StoredSkip } from '../../store/skips.js';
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

export function skipSeriesOf(job: JobRecord): { key: string; count: number } | undefined {
  const progress = progressOf(job);
  return progress && { key: progress.series, count: progress.skipped };
}

export async function packSkips<T extends { lease?: Lease | undefined }>(
  attempt: Attempt<T>,
  skips: Skip[],
  partition?: string,
): Promise<Payload> {
  const mask = (text: string | undefined): string | undefined => text && attempt.masker.mask(text);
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
