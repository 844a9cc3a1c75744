import { totalmem } from 'node:os';
import { type Failure, IN_DOUBT, invalid } from '../model/errors.js';
import { formatBytes } from '../model/limits.js';

export const MEMORY = Math.min(totalmem(), process.constrainedMemory() || totalmem());

const MiB = 1024 * 1024;
const SHARE_OF_MEMORY = 0.75;
const LEAST_MB = 256;
const LOOK_MS = 50;

export interface Suspect {
  /** Rises while it works, and not while it waits. */
  readonly activeMs: number;
  /** Fails its call. Resolves once its memory is free. */
  evict(failure: Failure): Promise<void>;
}

/** What the process may hold before it ends a job to save itself. */
export function memoryLimit(setting = process.env.MILLRACE_MEMORY_MB): number {
  if (!setting) return MEMORY * SHARE_OF_MEMORY;
  if (/^\d+$/.test(setting) && Number(setting) >= LEAST_MB) return Number(setting) * MiB;
  throw invalid(`MILLRACE_MEMORY_MB is "${setting}". Give a whole number of at least ${LEAST_MB}.`);
}

function outOfMemory(limit: number, suspects: number): Failure {
  const cause = `The process passed its memory limit of ${formatBytes(limit)} (MILLRACE_MEMORY_MB)`;
  // It may have been ended for another's fault in the middle of sound work, which must not be repeated unasked.
  return suspects === 1
    ? { code: 'OutOfMemory', message: `${cause}, so the job was ended.` }
    : {
        code: IN_DOUBT,
        message: `${cause}. This was the busiest of ${suspects} jobs, and was ended.`,
        permanent: true,
      };
}

/**
 * A thread's heap has a limit, but its buffers have none, and the system would end the whole process for them.
 * Node does not say which thread holds them, so the one that worked hardest while memory grew goes first.
 */
export function guardMemory(limit: number, busy: () => Suspect[]): () => void {
  const blame = new WeakMap<Suspect, { activeMs: number; score: number }>();
  let before = process.memoryUsage.rss();
  let evicting = false;
  const look = (): void => {
    const suspects = busy();
    if (evicting || suspects.length === 0) return;
    const used = process.memoryUsage.rss();
    const growth = Math.max(0, used - before);
    before = used;
    if (used < limit / 2) return;
    for (const suspect of suspects) {
      const { activeMs } = suspect;
      const last = blame.get(suspect) ?? { activeMs, score: 0 };
      blame.set(suspect, { activeMs, score: last.score + (activeMs - last.activeMs) * growth });
    }
    if (used <= limit || growth === 0) return;
    const score = (suspect: Suspect): number => blame.get(suspect)?.score ?? 0;
    const worst = suspects.reduce((a, b) => (score(b) > score(a) ? b : a));
    if (score(worst) === 0) return;
    evicting = true;
    void worst.evict(outOfMemory(limit, suspects.length)).then(() => {
      evicting = false;
    });
  };
  const timer = setInterval(look, LOOK_MS).unref();
  return () => clearInterval(timer);
}
