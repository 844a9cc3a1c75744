import { type Labels, linesOf, offsetOf, outcomeOf, parseItems } from '../../model/subtasks/lines.js';
import { type Mark, type Marks, statusOf, unpack } from '../../model/subtasks/marks.js';
import type { SubtaskResult } from '../../sdk/fan-out.js';
import { type JobCall, openJob, outputOf, type StateHost } from '../entries/context.js';
import type { EntryScope } from '../entries/scope.js';
import type { Options } from './protocol.js';

type Result = SubtaskResult<unknown, unknown>;

export interface EndedPage {
  items: string;
  events: string[];
  marks: Marks;
}

export type ReduceHost = { readPage(page: number): Promise<EndedPage> };

const PAGES_AHEAD = 4;

function resultOf(fields: unknown[], at: number, mark: Mark, event: string | undefined): Result {
  const status = mark === 'succeeded' ? 'SUCCEEDED' : (statusOf(mark) as Result['status']);
  const subtask: Result = { id: fields[at] as string, item: fields[at + 2], labels: fields[at + 1] as Labels, status };
  if (!event) return subtask;
  const { result, extras } = outcomeOf(event);
  if (mark === 'succeeded') subtask.result = result;
  if (status === 'FAILED' && extras?.error) subtask.error = { code: extras.error.code, message: extras.error.message };
  if (extras?.outputFile) subtask.outputFile = extras.outputFile;
  return subtask;
}

export async function reduce(
  scope: EntryScope<ReduceHost & StateHost>,
  { call, pages }: { call: JobCall; pages: number },
): Promise<string | undefined> {
  const { options, ctx } = openJob<Options>(scope, call);
  async function* results(): AsyncGenerator<Result> {
    const ahead: Promise<EndedPage>[] = [];
    for (let page = 0; page < pages; page++) {
      while (ahead.length < Math.min(PAGES_AHEAD, pages - page)) {
        ahead.push(scope.host.readPage(page + ahead.length));
        // Nobody awaits it if reduce leaves early.
        ahead.at(-1)?.catch(() => {});
      }
      const { items, events, marks } = await (ahead.shift() as Promise<EndedPage>);
      scope.signal().throwIfAborted();
      const fields = parseItems(items);
      const each = unpack(marks);
      const lastEvents = new Array<string>(each.length);
      for (const text of events) for (const event of linesOf(text)) lastEvents[offsetOf(event)] = event;
      for (let at = 0; at < each.length; at++) yield resultOf(fields, 3 * at, each[at] as Mark, lastEvents[at]);
    }
  }
  // Each loop over the results starts from the first, so a second one does not see an empty list.
  return outputOf(ctx, () => options.reduce?.({ [Symbol.asyncIterator]: results }, ctx));
}
