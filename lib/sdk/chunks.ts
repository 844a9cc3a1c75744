import type { SkipPhase } from '../model/chunks.js';
import type { Awaitable } from './options.js';

/** `ctx.state` is saved with each chunk and rolled back with it, so there is no `checkpoint`. */
type ChunkContext<Ctx, Partition> = Omit<Ctx, 'checkpoint'> & { readonly partition: Partition };

type WriteContext<Ctx> = Ctx & {
  /** The `ctx.key` of each item, in their order. */
  readonly keys: readonly string[];
};

/** An error's class, or its `code` or `name`. A cause that matches counts too. */
export type ErrorPattern = string | (abstract new (...args: never[]) => unknown);

type SkipRule = readonly ErrorPattern[] | ((error: Error & { code?: string }, phase: SkipPhase) => boolean);

/** What a chunk step hands to the jobs after it. */
export interface ChunkOutput {
  read: number;
  written: number;
  filtered: number;
  skipped: number;
  /** The last `ctx.state`, if the step kept any. With partitions, a list of each one's. */
  // biome-ignore lint/suspicious/noExplicitAny: the step alone knows what it keeps here
  state?: any;
}

export interface ChunkOptions<Ctx, Item, Result, Partition = undefined> {
  /** A file reader, a `readCursor`, or any iterable that gives the same items in the same order each time. */
  read(ctx: ChunkContext<Ctx, Partition>): Awaitable<Iterable<Item> | AsyncIterable<Item>>;
  /** Null filters the item out. */
  process?(item: Item, ctx: ChunkContext<Ctx, Partition>): Awaitable<Result | null>;
  /** Gets each chunk that has items. After a crash it may get the last one again, unless it is a file writer. */
  write: (items: NoInfer<Result>[], ctx: WriteContext<ChunkContext<Ctx, NoInfer<Partition>>>) => unknown;
  /** Records in a chunk. @default 100 */
  size?: number;
  /** How many items may be skipped, over all attempts and restarts. @default 0 */
  skipLimit?: number;
  /** Which errors may be skipped. @default all */
  skip?: SkipRule;
  /** Further tries of a `process` or `write` that throws, before it is skipped or fails the step. @default 0 */
  retryLimit?: number;
  /** What an item's `ctx.key` is made from. @default its position in the input */
  id?(item: Item): string | number;
  /** Runs the step once for each of these, side by side. Each has its own position and `skipLimit`. */
  partitions?(ctx: Ctx): Awaitable<Iterable<Partition> | AsyncIterable<Partition>>;
  /** Partitions at once. @default 4 */
  workers?: number;
}
