import type { Stored } from '../model/json.js';
import type { Awaitable } from './options.js';

export interface SubtaskResult<Item, Result> {
  id: string;
  item: Stored<Item>;
  labels: Record<string, string>;
  status: 'SUCCEEDED' | 'FAILED' | 'CANCELLED';
  result?: Stored<Result>;
  error?: { code: string; message: string };
}

export interface FanOutOptions<Ctx, Item, Result, Output> {
  /** The items, each of which becomes a subtask. They are stored as JSON before any subtask starts. */
  split(ctx: Ctx): Awaitable<Iterable<Item> | AsyncIterable<Item>>;
  /** @default the item's position */
  id?(item: Item): string | number | undefined;
  labels?(item: Item): Record<string, string | number | boolean | null | undefined>;
  each(item: Stored<Item>, ctx: Ctx): Awaitable<Result>;
  /** Runs once, after every subtask has ended, failed ones included. What it returns is the job's output. */
  reduce?(results: AsyncIterable<SubtaskResult<Item, Result>>, ctx: Ctx): Awaitable<Output>;
  /** @default 4 */
  workers?: number;
  /** Subtasks at once in each worker. @default 5 */
  concurrency?: number;
}
