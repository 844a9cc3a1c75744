const KiB = 1024;
const MiB = 1024 * KiB;

/** The stated limits of a fan-out. `docs/limits.md` lists them for users. */
export const SUBTASK_LIMITS = {
  subtasks: 20_000_000,
  workers: 1000,
  /** Step Functions runs no more iterations of an inline Map at once. */
  inlineWorkers: 40,
  idLength: 512,
  itemBytes: 64 * KiB,
  resultBytes: 16 * KiB,
  labelNames: 20,
  labelNameLength: 64,
  labelLength: 256,
  outputFileLength: 1024,
  logLength: 256 * KiB,
  /** Of the subtasks that one subtask maps. */
  mappedBytes: 32 * MiB,
  levels: 20,
  /** A subtask that takes its worker down each time must not go round for ever. */
  failovers: 5,
} as const;

export const PAGE_SUBTASKS = 2500;

export const DISPATCHES = ['roundRobin', 'leastLoaded'] as const;
export type Dispatch = (typeof DISPATCHES)[number];
