import { decodeJson, encodeJson } from '../../model/json.js';
import { LIMITS } from '../../model/limits.js';
import type { Progress, Save, StepOptions } from '../../sdk/chunk-step/progress.js';
import { type JobCall, openJob } from './context.js';
import type { EntryScope } from './scope.js';

export type ChunksHost = { saveChunks: Save };

/** Returns the step's output as JSON text, or undefined if it paused. */
export async function chunks(
  scope: EntryScope<ChunksHost>,
  { call, progress }: { call: JobCall; progress: string | undefined },
): Promise<string | undefined> {
  const { options, ctx } = openJob<StepOptions>({ ...scope, host: {} }, call);
  const { runStep } = await import('../../sdk/chunk-step/step.js');
  const result = await runStep(options, ctx, decodeJson<Progress>(progress), scope.host.saveChunks);
  return encodeJson(result?.output, 'The output', LIMITS.outputBytes);
}
