import type { ChunkOutput } from '../chunks.js';
import { fileError } from '../io/address.js';
import type { Source } from '../io/reader.js';
import { outputChanged } from '../io/sink.js';
import { DESTINATION, type FileWriter } from '../io/writer.js';
import { ChunkRunner } from './chunk.js';
import { sourceOf } from './input.js';
import { Ledger } from './ledger.js';
import type { Progress, Save, StepContext, StepOptions } from './progress.js';

export interface StepResult {
  output: ChunkOutput;
  files: string[];
}

async function noCheckpoint(): Promise<never> {
  throw fileError('BadStep', 'A chunk step saves ctx.state with each chunk, so it has no ctx.checkpoint().');
}

/** Returns false if the step paused before the end of its input. */
async function runChunks(
  options: StepOptions,
  ctx: StepContext,
  source: Source<unknown>,
  ledger: Ledger,
): Promise<boolean> {
  const { input, outputs, settled } = ledger.progress;
  if (input && input.kind !== source.kind) {
    const message = `The step's position was saved by ${input.kind}, and ${source.kind} cannot go on from it. Restart with --from to begin again.`;
    throw fileError('InputChanged', message);
  }
  const destination = (options.write as Partial<FileWriter<unknown, StepContext>>)[DESTINATION];
  const file = destination?.locate(ctx);
  if (file && ledger.progress.counts.written > 0 && !outputs[ledger.outputs.nameOf(file)])
    throw outputChanged(file, `is not where the first rows went (${Object.keys(outputs).join(', ') || 'no file'})`);

  const cursor = await source.open(input?.position);
  try {
    if (settled > 0) ctx.log(`Going on after item ${settled}.`);
    const runner = new ChunkRunner(options, ctx, cursor, ledger);
    while (await runner.next()) if (ledger.mustPause) return false;
  } finally {
    await cursor.close();
  }
  // An input with nothing to write still gives a file, in place of any older one.
  if (file && destination) ledger.outputs.stage(file, await destination.encoder(), []);
  await ledger.settle([]);
  ledger.progress.ended = true;
  await ledger.save();
  return true;
}

/** Runs a chunk step, or one partition of it, from `saved`. Returns undefined if it paused. */
export async function runStep(
  options: StepOptions,
  given: StepContext,
  saved: Progress | undefined,
  save: Save,
): Promise<StepResult | undefined> {
  const ctx = Object.create(given, { checkpoint: { value: noCheckpoint } });
  const source = sourceOf(saved?.ended ? [] : await options.read(ctx));
  const ledger = new Ledger(ctx, options, source, saved, save);
  try {
    if (!saved?.ended && !(await runChunks(options, ctx, source, ledger))) return undefined;
    await ledger.outputs.finish();
  } catch (error) {
    // If this save fails too, the one before still holds, and the first error says more.
    await ledger.save().catch(() => {});
    throw error;
  } finally {
    await ledger.outputs.close();
  }
  const { counts, outputs } = ledger.progress;
  const { read, written, filtered, skipped } = counts;
  const state = Object.keys(ctx.state).length > 0 ? { state: ctx.state } : {};
  return { output: { read, written, filtered, skipped, ...state }, files: Object.keys(outputs) };
}
