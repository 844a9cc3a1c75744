import type { ChunkCounts, Skip } from '../../model/chunks.js';
import type { Json } from '../../model/json.js';
import type { ChunkOptions } from '../chunks.js';
import type { Context } from '../context.js';

export type StepContext = Context<unknown>;
export type StepOptions = ChunkOptions<StepContext, unknown, unknown, unknown>;

/** All that a step needs to go on. It is a stored format. */
export interface Progress {
  /** How many records are settled: written, filtered or skipped. */
  settled: number;
  input?: { kind: string; position: Json } | undefined;
  /** The files being written, by name. */
  outputs: Record<string, { sink: Json; layout: Json }>;
  /** Of the settled records alone. */
  counts: ChunkCounts;
  /** Checksums of the unsettled items that have been given a key, by position. */
  keyed?: Record<string, number> | undefined;
  /** Every record is settled; only the files remain to be completed. */
  ended?: boolean | undefined;
}

interface Checkpoint {
  progress: Progress;
  /** `ctx.state` as JSON text, as it was when the last record settled. */
  state: string;
  /** To show. */
  counts: ChunkCounts;
  /** Since the checkpoint before. */
  skips: Skip[];
}

/** What a fan-out hangs on a subtask's `ctx`: its `checkpoint`, with skips that are stored in the same write. */
export const SAVE_WITH_SKIPS: unique symbol = Symbol.for('millrace.saveWithSkips');

/** `first` counts the skips that came before these. */
export type SkipBatch = { first: number; skips: Skip[] };

/** Stores a checkpoint whole or not at all, and says whether the step must now pause. */
export type Save = (checkpoint: Checkpoint) => Promise<boolean>;
