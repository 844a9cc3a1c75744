import type { Lane, PoolInfo } from '../model/pools.js';

/* What the construct tells functions and workers of the pools. */

/** Every function has it. It is JSON: a list of `PoolInfo`. */
export const POOLS_VARIABLE = 'MILLRACE_POOLS';

/** The sweeper alone has it. It is JSON: a list of `Fleet`. */
export const FLEETS_VARIABLE = 'MILLRACE_FLEETS';

/** The Fargate service that serves one of a pool's queues. */
export interface Fleet extends Lane {
  cluster: string;
  service: string;
  slots: number;
  min: number;
  max: number;
}

export const readPools = (): PoolInfo[] => JSON.parse(process.env[POOLS_VARIABLE] ?? '[]');
export const readFleets = (): Fleet[] => JSON.parse(process.env[FLEETS_VARIABLE] ?? '[]');
