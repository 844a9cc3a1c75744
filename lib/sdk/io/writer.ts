import type { Json } from '../../model/json.js';
import { type Address, fileError, locate } from './address.js';

/** A file to write, or a function that names it from `ctx`. It must name the same file after a restart. */
export type Target<Ctx> = Address | ((ctx: Ctx) => Address);

/**
 * Turns items into the text that follows what the file holds. `layout` is undefined for a new file, and after that
 * whatever the call before returned.
 */
export type Encoder = (items: readonly unknown[], layout: Json | undefined) => { text: string; layout: Json };

/** What a chunk step hangs on the `ctx` of its `write`. Nothing that is staged reaches a file unless the call succeeds. */
export const STAGE: unique symbol = Symbol.for('millrace.stage');
export type Stage = (location: string, encoder: Encoder, items: readonly unknown[]) => void;

export const DESTINATION: unique symbol = Symbol.for('millrace.writer');

interface Destination<Ctx> {
  locate(ctx: Ctx): string;
  encoder(): Promise<Encoder>;
}

/** Use it as a chunk step's `write`, or call it from there to write several files. */
export interface FileWriter<Item, Ctx> {
  (items: readonly Item[], ctx: Ctx): Promise<void>;
  readonly [DESTINATION]: Destination<Ctx>;
}

export function fileWriter<Item, Ctx>(target: Target<Ctx>, load: () => Promise<Encoder>): FileWriter<Item, Ctx> {
  let encoder: Promise<Encoder> | undefined;
  const destination: Destination<Ctx> = {
    locate: (ctx) => locate(typeof target === 'function' ? target(ctx) : target),
    encoder: () => {
      encoder ??= load();
      return encoder;
    },
  };
  const write = async (items: readonly Item[], ctx: Ctx): Promise<void> => {
    const stage = (ctx as { [STAGE]?: Stage } | undefined)?.[STAGE];
    if (!stage) throw fileError('BadWriter', "A file writer must be called with the ctx of a chunk step's write.");
    stage(destination.locate(ctx), await destination.encoder(), items);
  };
  return Object.assign(write, { [DESTINATION]: destination });
}
