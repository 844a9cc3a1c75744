import { killReplaced } from '../control/overlap.js';
import { tendRun } from '../control/tend.js';
import type { RunRecord } from '../model/records.js';
import { enforceSlas } from '../notify/sla.js';
import { resendLost } from '../pools/queued.js';
import type { Services } from '../runtime/services.js';

/** Keeps a run moving, and holds it to its overlap and its SLAs. */
export async function overseeRun(services: Services, id: string): Promise<RunRecord> {
  const run = await tendRun(services, id);
  if (run.ended) return run;
  await killReplaced(services, run);
  await resendLost(services, run).catch(services.report);
  await enforceSlas(services, run, await services.flows.get(run));
  return run;
}
