import type { WorkerInfo } from '../../sdk/pool.js';

/** What a process on a pool's worker is told of its place. */
export function workerEnvironment(
  worker: { [Field in keyof WorkerInfo]?: string | undefined } = {},
): Record<string, string> {
  const variables = {
    MILLRACE_WORKER: worker.name,
    MILLRACE_POOL: worker.pool,
    MILLRACE_WORKER_DIR: worker.folder,
    MILLRACE_RUN_DIR: worker.runFolder,
    MILLRACE_ATTEMPT_DIR: worker.attemptFolder,
  };
  return Object.fromEntries(Object.entries(variables).filter((entry): entry is [string, string] => Boolean(entry[1])));
}
