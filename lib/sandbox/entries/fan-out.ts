import { failureOf, JobError } from '../../model/errors.js';
import { idempotencyKey } from '../../model/identity.js';
import { encodeJson } from '../../model/json.js';
import type { FanOutOptions, SubtaskResult } from '../../sdk/fan-out.js';
import { type AnyContext, type JobCall, openJob, outputOf, type StateHost } from './context.js';
import type { EntryScope } from './scope.js';

type Options = FanOutOptions<AnyContext, unknown, unknown, unknown>;
type Result = SubtaskResult<unknown, unknown>;
type Subtask = Pick<Result, 'id' | 'item' | 'labels'>;

export type SplitHost = { savePage(page: number, text: string): Promise<void> };
export type WorkerHost = {
  nextPage(): Promise<string | undefined>;
  saveResults(text: string, succeeded: number, failed: number): Promise<void>;
};
export type ReduceHost = { readPage(page: number): Promise<(string | undefined)[]> };

const ITEM_BYTES = 64 * 1024;

export async function split(
  scope: EntryScope<SplitHost & StateHost>,
  input: { call: JobCall; workers: number; concurrency: number },
): Promise<{ total: number; pages: number }> {
  const { options, ctx } = openJob<Options>(scope, input.call);
  const ids = new Set<string>();
  let page: unknown[] = [];
  let pages = 0;
  const flush = (): Promise<void> => scope.host.savePage(pages++, `[${page.splice(0).join(',')}]`);
  for await (const item of await options.split(ctx)) {
    const id = String(options.id ? options.id(item) : ids.size);
    if (ids.has(id)) throw new JobError('DuplicateId', `Two subtasks have the id "${id}".`);
    ids.add(id);
    page.push(encodeJson({ id, item, labels: options.labels?.(item) ?? {} }, `Subtask "${id}"`, ITEM_BYTES));
    if (page.length >= Math.min(1000, input.concurrency * 2 ** Math.floor(pages / input.workers))) await flush();
  }
  if (page.length > 0) await flush();
  page = [];
  return { total: ids.size, pages };
}

export async function work(
  scope: EntryScope<WorkerHost & Partial<StateHost>>,
  { call, concurrency }: { call: JobCall; concurrency: number },
): Promise<void> {
  const { options, ctx } = openJob<Options>(scope, call);
  for (let text = await scope.host.nextPage(); text; text = await scope.host.nextPage()) {
    const queue = (JSON.parse(text) as Subtask[]).entries();
    const results: Pick<Result, 'status' | 'result' | 'error'>[] = [];
    const lane = async (): Promise<void> => {
      for (const [at, { id, item }] of queue) {
        scope.signal().throwIfAborted();
        try {
          results[at] = {
            status: 'SUCCEEDED',
            result: await options.each(item, Object.create(ctx, { key: { get: () => idempotencyKey(call, id) } })),
          };
        } catch (error) {
          results[at] = { status: 'FAILED', error: failureOf(error) };
        }
      }
    };
    await Promise.all(Array.from({ length: concurrency }, lane));
    const failed = results.filter(({ error }) => error).length;
    await scope.host.saveResults(JSON.stringify(results), results.length - failed, failed);
  }
}

export async function reduce(
  scope: EntryScope<ReduceHost & StateHost>,
  { call }: { call: JobCall },
): Promise<string | undefined> {
  const { options, ctx } = openJob<Options>(scope, call);
  async function* results(): AsyncGenerator<Result> {
    for (let page = 0; ; page++) {
      const [subtasks, outcomes] = (await scope.host.readPage(page)).map((text) => text && JSON.parse(text));
      if (!subtasks) return;
      for (const [at, subtask] of subtasks.entries()) yield { ...subtask, ...outcomes[at] };
    }
  }
  return outputOf(ctx, () => options.reduce?.(results(), ctx));
}
