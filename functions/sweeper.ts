import type { Context } from 'aws-lambda';
import { openControl } from '../lib/aws/control.js';
import { deleteIdleMachines } from '../lib/aws/idle-machines.js';
import { sweep } from '../lib/control/sweep.js';

const MARGIN_MS = 30_000;

const engine = await openControl();

/** Called each minute to sweep, and each day to tidy. */
export async function handler({ task }: { task: 'sweep' | 'tidy' }, context: Context): Promise<void> {
  if (task === 'tidy') await deleteIdleMachines(engine, Date.now() + context.getRemainingTimeInMillis() - MARGIN_MS);
  else await sweep(engine.services);
}
