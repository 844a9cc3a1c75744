import { isAbsolute, relative, resolve } from 'node:path';
import { IdCheck } from '../../model/subtasks/id-check.js';
import { badSubtask, idOf, linesOf } from '../../model/subtasks/lines.js';
import { type ListSink, ListWriter } from '../../model/subtasks/list-writer.js';
import type { Source } from '../../model/subtasks/records.js';
import { fingerprintOf, watchSources } from '../../sdk/io/sources.js';
import { type JobCall, openJob, outputOf, type StateHost } from '../entries/context.js';
import type { EntryScope } from '../entries/scope.js';
import { entryFor, type Options } from './protocol.js';

export type SplitHost = ListSink & {
  /** Undefined past the last page. */
  readItems(page: number): Promise<string | undefined>;
};

/** A project's own file is named from its bundle's folder, since a restart has another bundle. */
function portable({ thread }: EntryScope, { source, fingerprint }: Source): Source {
  const folder = thread?.folder ?? '.';
  const inside = isAbsolute(source) && !relative(folder, source).startsWith('..');
  return { source: inside ? `./${relative(folder, source)}` : source, fingerprint };
}

export async function split(
  scope: EntryScope<SplitHost & StateHost>,
  { call, workers }: { call: JobCall; workers: number },
): Promise<{ labelNames: string[]; sources: Source[] }> {
  const { options, ctx } = openJob<Options>(scope, call);
  const writer = new ListWriter({ pages: 0, total: 0, labelNames: [], workers }, scope.host);
  const ids = new IdCheck();
  const signal = scope.signal();
  let position = 0;
  const add = (item: unknown): Promise<void> | undefined => {
    const entry = entryFor(options, item, position++);
    if (options.id) ids.add(entry.id);
    return writer.add(entry)?.then(() => signal.throwIfAborted());
  };
  const addAll = async (): Promise<void> => {
    const items = await options.split(ctx);
    if (typeof items !== 'object' || items === null || !(Symbol.asyncIterator in items || Symbol.iterator in items)) {
      const what = items === null ? 'null' : typeof items;
      throw badSubtask('BadSplit', `split must return a list or another iterable, but it returned ${what}.`);
    }
    if (Symbol.asyncIterator in items) {
      for await (const item of items) {
        const writing = add(item);
        if (writing) await writing;
      }
      return;
    }
    for (const item of items) {
      const writing = add(item);
      if (writing) await writing;
    }
  };
  const { sources } = await watchSources(() => outputOf(ctx, addAll, false));
  await writer.end();
  await ids.verify(async function* () {
    for (let page = 0, text = await scope.host.readItems(0); text; text = await scope.host.readItems(++page))
      yield linesOf(text).map(idOf);
  });
  return { labelNames: writer.labelNames, sources: sources.map((source) => portable(scope, source)) };
}

/** The first of the files that now holds something else. One that is gone has not changed: the list is all there is. */
export async function changedSource(scope: EntryScope, { sources }: { sources: Source[] }): Promise<string | null> {
  for (const { source, fingerprint } of sources) {
    try {
      const now = await fingerprintOf(source.startsWith('./') ? resolve(scope.thread?.folder ?? '.', source) : source);
      if (now !== fingerprint) return source;
    } catch (error) {
      if ((error as { code?: string }).code !== 'FileNotFound') throw error;
    }
  }
  return null;
}
