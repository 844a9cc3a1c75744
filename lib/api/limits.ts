const MiB = 1024 * 1024;

/** The limits of the HTTP API. `docs/limits.md` lists them. */
export const API_LIMITS = {
  requestBytes: 1 * MiB,
  requestDepth: 64,
  manifestBytes: 64 * MiB,
  runsPerBatch: 500,
  idempotencyKeyLength: 255,
  /** Different wrong tokens from one address. */
  failedSignIns: 20,
  failedSignInWindowMs: 60_000,
} as const;
