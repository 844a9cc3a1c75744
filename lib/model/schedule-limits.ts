/** The stated limits of schedules and notifications. `docs/limits.md` lists them for users. */
export const SCHEDULE_LIMITS = {
  schedulesPerFlow: 100,
  optionsBytes: 128 * 1024,
  recipients: 50,
  slaRules: 100,
  upstreamFlows: 20,
  calendarDates: 4000,
  /** Fires that wait for the next working day. */
  movedFires: 1500,
  /** Runs of one flow that may be unfinished before a launch that would wait behind them is held back. */
  queuedRuns: 30,
  previewFires: 1000,
  backfillFires: 100_000,
  backfillConcurrency: 100,
} as const;
