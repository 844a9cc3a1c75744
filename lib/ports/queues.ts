import type { Lane, PoolInfo, Ticket } from '../model/pools.js';

/** A message that a worker has received. It is delivered again unless the worker removes it. */
export interface Delivery {
  body: string;
  remove(): Promise<void>;
  /** Keeps it from other workers for so long, from now. */
  hide(seconds: number): Promise<void>;
  /** Moves it to the pool's dead-letter queue. */
  reject(reason: string): Promise<void>;
}

/** The pools' queues. A message may be lost, or delivered more than once. */
export interface Queues {
  readonly pools: readonly PoolInfo[];
  send(lane: Lane, ticket: Ticket, delaySeconds?: number): Promise<void>;
  /** Waits a few seconds at most. */
  receive(lane: Lane): Promise<Delivery | undefined>;
  /** About how many messages wait for a worker, and how many a worker has received and not yet removed. */
  count(lane: Lane): Promise<{ waiting: number; received: number }>;
}
