import { mkdirSync } from 'node:fs';
import { format } from 'node:util';
import { idempotencyKey } from '../../model/identity.js';
import { decodeJson, encodeJson, type JsonObject } from '../../model/json.js';
import { LIMITS } from '../../model/limits.js';
import type { Context, Log } from '../../sdk/context.js';
import type { WorkerInfo } from '../../sdk/pool.js';
import { paramsFor } from './params.js';
import { parentsOf } from './project.js';
import type { EntryScope } from './scope.js';

/** All that the runtime tells the sandbox of an attempt. Outputs and state are JSON text. */
export interface JobCall {
  run: string;
  project: string;
  flow: string;
  instance: string;
  job: string;
  attempt: number;
  params: JsonObject;
  scheduledTime: number;
  /** In the order of the job's `after`. */
  inputs: (string | undefined)[];
  state: string | undefined;
  workspace: string;
  secrets: Record<string, string>;
  worker?: WorkerInfo | undefined;
}

/** `isLast` says that the job's function has returned, so its work is done. */
export type StateHost = { saveState(text: string, isLast: boolean): Promise<void> };

const RETURNED = Symbol('returned');

export function logTo(write: (text: string) => void): Log {
  const line =
    (level: string) =>
    (...values: unknown[]): void =>
      write(`${level}${format(...values)}\n`);
  return Object.assign(line(''), { info: line(''), warn: line('warning: '), error: line('error: ') });
}

export type AnyContext = Context<unknown>;

/** Opens the job that `call` names: its options as the flow gave them, and its `ctx`. */
export function openJob<Options>(
  scope: EntryScope<Partial<StateHost>>,
  call: JobCall,
): { options: Options; ctx: AnyContext } {
  const { declaration, flow } = scope.project.job(call.flow, call.job);
  const state = decodeJson<JsonObject>(call.state) ?? {};
  let saved = call.state ?? '{}';
  const ctx: AnyContext = {
    params: paramsFor(flow, call.params),
    inputs: Object.fromEntries(parentsOf(declaration).map(([key], at) => [key, decodeJson(call.inputs[at])])),
    scheduledTime: new Date(call.scheduledTime),
    attempt: call.attempt,
    run: call.run,
    log: logTo(scope.write),
    secrets: call.secrets,
    worker: call.worker,
    state,
    async checkpoint() {
      const text = encodeJson(state, 'ctx.state', LIMITS.stateBytes) as string;
      if (text === saved) return;
      if (!scope.host.saveState) throw new Error('ctx.state cannot be saved from here');
      await scope.host.saveState(text, RETURNED in ctx);
      saved = text;
    },
    get key() {
      return idempotencyKey(call);
    },
    get signal() {
      return scope.signal();
    },
    get workspace() {
      mkdirSync(call.workspace, { recursive: true });
      return call.workspace;
    },
  };
  return { options: declaration.options as Options, ctx };
}

/** Runs a job's function, saves its state however it ends, and returns its output as JSON text. A split is not the work. */
export async function outputOf(ctx: AnyContext, run: () => unknown, isTheWork = true): Promise<string | undefined> {
  try {
    const output = encodeJson(await run(), 'The output', LIMITS.outputBytes);
    if (isTheWork) Object.assign(ctx, { [RETURNED]: true });
    return output;
  } finally {
    await ctx.checkpoint();
  }
}
