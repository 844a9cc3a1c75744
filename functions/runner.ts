import { statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import type { Context } from 'aws-lambda';
import { openAws } from '../lib/aws/engine.js';
import { faultReporter } from '../lib/aws/report.js';
import { readSettings } from '../lib/aws/settings.js';
import { runStep } from '../lib/control/runner.js';
import { type RunnerEvent, Signal } from '../lib/model/events.js';

const settings = readSettings();
const { services, machines, workbench } = openAws(settings, { report: faultReporter(settings.name) });
// A launch from the Step Functions console has questions for the project's code, and that code is here.
machines.askRunner = (_runner, question) => runStep(services, question);

/** A function's disk outlives its calls, and it meets every version of every project. The rest is for the workspace. */
const disk = statfsSync(tmpdir());
const BUNDLES_BYTES = (disk.blocks * disk.bsize) / 4;

/** Every task of every state machine. */
export async function handler(event: RunnerEvent, context: Context): Promise<unknown> {
  try {
    await workbench.keepUnder(BUNDLES_BYTES);
    return await runStep(services, event, { deadline: Date.now() + context.getRemainingTimeInMillis() });
  } catch (error) {
    // Lambda gives Step Functions a true Error's `name`, which is what the machine's Catch logic matches.
    if (error instanceof Signal) throw Object.assign(new Error(error.message), { name: error.name, stack: '' });
    services.report(error);
    throw error;
  }
}
