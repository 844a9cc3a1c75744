import type { Failure } from '../../model/errors.js';
import { idempotencyKey } from '../../model/identity.js';
import { decodeJson, type JsonObject } from '../../model/json.js';
import { formatBytes, LIMITS } from '../../model/limits.js';
import { SUBTASK_LIMITS } from '../../model/subtasks/limits.js';
import { badSubtask, duplicateId, encodeFor, idOf, labelsOf, nameOf } from '../../model/subtasks/lines.js';
import { SAVE_WITH_SKIPS, type SkipBatch } from '../../sdk/chunk-step/progress.js';
import type { Log } from '../../sdk/context.js';
import type { SubtaskContext } from '../../sdk/fan-out.js';
import { type AnyContext, type JobCall, logTo } from '../entries/context.js';
import { entryFor, type Options, type Slice, type WorkerHost } from './protocol.js';

/** What the subtasks of one worker share. */
export interface Surroundings {
  call: JobCall;
  job: AnyContext;
  options: Options;
  host: WorkerHost;
  shouldYield(): boolean;
  log(subtask: Subtask, text: string): void;
}

/** Thrown by `ctx.yield()`. */
export const YIELDED = new Error('The subtask has yielded. Do not catch this error.');

/** One try of a subtask, in the thread that runs it. */
export class Subtask {
  startedAt = 0;
  ended = false;
  /** Its code has returned, and its state is being saved. There is nothing left to stop. */
  isDone = false;
  /** Why it has been told to stop. */
  stop: { mark: 'cancelled' | 'stopped' | 'queued' } | { error: Failure } | undefined;
  /** Made when its code first reads `ctx.signal`. */
  controller: AbortController | undefined;
  timer: NodeJS.Timeout | undefined;
  logged = 0;
  heldLog = '';
  lastLine: string | undefined;
  outputFile: string | undefined;
  traceId: string | undefined;
  /** Set once its code has read `ctx.state`. */
  state: JsonObject | undefined;
  mapped: { ids: Set<string>; lines: string[]; bytes: number } | undefined;
  private saved: string | undefined;

  constructor(
    readonly around: Surroundings,
    readonly page: number,
    readonly offset: number,
    readonly line: string,
    readonly past: Slice['pasts'][number] | undefined,
  ) {}

  get id(): string {
    return idOf(this.line);
  }

  async checkpoint(batch?: SkipBatch): Promise<void> {
    if (!this.state || this.ended) return;
    const text = encodeFor(this.id, 'ctx.state', this.state, LIMITS.stateBytes);
    if (!batch && text === (this.saved ?? this.past?.state ?? '{}')) return;
    await this.around.host.saveSubtaskState(this.page, this.id, text, batch);
    this.saved = text;
  }

  map(items: Iterable<unknown>): void {
    if (typeof items !== 'object' || !(Symbol.iterator in Object(items)))
      throw badSubtask('BadSplit', `${nameOf(this.id)}: ctx.map takes a list or another synchronous iterable.`);
    this.mapped ??= { ids: new Set(), lines: [], bytes: 0 };
    const { mapped, id: parent } = this;
    for (const item of items) {
      const { id, line } = entryFor(this.around.options, item, mapped.lines.length, parent);
      if (mapped.ids.has(id)) throw duplicateId(id);
      mapped.bytes += Buffer.byteLength(line);
      if (mapped.bytes > SUBTASK_LIMITS.mappedBytes) {
        const limit = formatBytes(SUBTASK_LIMITS.mappedBytes);
        throw badSubtask('TooLarge', `${nameOf(parent)} maps more than the limit of ${limit} of subtasks.`);
      }
      mapped.ids.add(id);
      mapped.lines.push(line);
    }
  }

  setOutputFile(address: string | URL): void {
    const { length } = String(address);
    if (length > SUBTASK_LIMITS.outputFileLength) {
      const limit = `the limit is ${SUBTASK_LIMITS.outputFileLength}`;
      throw badSubtask('TooLarge', `${nameOf(this.id)}: its output file's address has ${length} characters; ${limit}.`);
    }
    this.outputFile = String(address);
  }
}

/** The `ctx` of `each`. A million may be made, so nothing is worked out until it is read. */
export class EachContext implements AnyContext, SubtaskContext {
  readonly params: unknown;
  readonly inputs: AnyContext['inputs'];
  readonly scheduledTime: Date;
  readonly run: string;
  readonly secrets: AnyContext['secrets'];
  readonly attempt: number;
  readonly #subtask: Subtask;

  constructor(subtask: Subtask) {
    const { job } = subtask.around;
    this.#subtask = subtask;
    this.params = job.params;
    this.inputs = job.inputs;
    this.scheduledTime = job.scheduledTime;
    this.run = job.run;
    this.secrets = job.secrets;
    this.attempt = (subtask.past?.attempts ?? 0) + 1;
  }

  get id(): string {
    return this.#subtask.id;
  }

  get labels(): Record<string, string> {
    return labelsOf(this.#subtask.line);
  }

  get key(): string {
    return idempotencyKey(this.#subtask.around.call, this.id);
  }

  get traceId(): string {
    return this.#subtask.traceId ?? this.key;
  }

  get worker(): AnyContext['worker'] {
    return this.#subtask.around.job.worker;
  }

  get workspace(): string {
    return this.#subtask.around.job.workspace;
  }

  get log(): Log {
    return logTo((text) => this.#subtask.around.log(this.#subtask, text));
  }

  get signal(): AbortSignal {
    const subtask = this.#subtask;
    subtask.controller ??= new AbortController();
    if (subtask.stop) subtask.controller.abort();
    return subtask.controller.signal;
  }

  get state(): JsonObject {
    this.#subtask.state ??= decodeJson<JsonObject>(this.#subtask.past?.state) ?? {};
    return this.#subtask.state;
  }

  get shouldYield(): boolean {
    return this.#subtask.around.shouldYield();
  }

  [SAVE_WITH_SKIPS](batch: SkipBatch): Promise<void> {
    return this.#subtask.checkpoint(batch);
  }

  // Getters rather than methods, so that they still work when `ctx` is destructured.

  get checkpoint(): () => Promise<void> {
    return () => this.#subtask.checkpoint();
  }

  get map(): (items: Iterable<unknown>) => void {
    return (items) => this.#subtask.map(items);
  }

  get setOutputFile(): (address: string | URL) => void {
    return (address) => this.#subtask.setOutputFile(address);
  }

  get yield(): () => never {
    return () => {
      throw YIELDED;
    };
  }
}
