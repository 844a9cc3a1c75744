/* What a chunk step counts and records. */

export const CHUNK_LIMITS = { size: 100_000, retryLimit: 100, skipTextLength: 2000 } as const;

export const SKIP_PHASES = ['read', 'process', 'write'] as const;
export type SkipPhase = (typeof SKIP_PHASES)[number];

/** They cover the whole instance. `read` includes the items of a chunk that the last attempt rolled back. */
export type ChunkCounts = {
  read: number;
  written: number;
  filtered: number;
  skipped: number;
  readSkips: number;
  processSkips: number;
  writeSkips: number;
  commits: number;
  rollbacks: number;
};

export function noCounts(): ChunkCounts {
  const skips = { skipped: 0, readSkips: 0, processSkips: 0, writeSkips: 0 };
  return { read: 0, written: 0, filtered: 0, ...skips, commits: 0, rollbacks: 0 };
}

export interface Skip {
  /** Which record of the input it was, counted from 1. */
  position: number;
  place?: string | undefined;
  phase: SkipPhase;
  item?: string | undefined;
  error: { code: string; message: string };
}
