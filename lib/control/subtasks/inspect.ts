import { conflict, notFound } from '../../model/errors.js';
import { afterOffset, nameOf } from '../../model/subtasks/lines.js';
import type { Ledger } from '../../model/subtasks/records.js';
import { sleep } from '../../ports/clock.js';
import { ABSENT } from '../../ports/store.js';
import { isLive } from '../../runtime/lease.js';
import type { Services } from '../../runtime/services.js';
import { readLinesOf, readWorkers, type StackRecord, stackKey } from '../../store/subtasks.js';
import type { FanOut } from './fan-out.js';
import { type Found, findSubtasks } from './search.js';

const STACK_POLL_MS = 100;
const STACK_WAIT_MS = 10_000;

/** An answer holds the end of a log that many attempts have made longer than this. */
const LONGEST_LOG = 1024 * 1024;

async function logIn(services: Services, ledger: Ledger, found: Found | undefined): Promise<string> {
  if (!found) return '';
  const lines = (await readLinesOf(services, ledger, found.page, 'logs', [found.offset]))[found.offset] ?? [];
  return lines.map((line) => JSON.parse(afterOffset(line))).join('');
}

/** One subtask, with what all of its attempts have logged, in this list and in those before a resplit. */
export async function readSubtask({ pass, node, sealed }: FanOut, id: string): Promise<{ found: Found; log: string }> {
  const { services } = pass;
  const [found] = sealed ? await findSubtasks(services, sealed, [id]) : [];
  if (!sealed || !found) throw notFound(`${nameOf(id)} is not in the list of "${node.name}".`);
  let log = await logIn(services, sealed, found);
  for (const ledger of sealed.earlier)
    log = (await logIn(services, ledger, (await findSubtasks(services, ledger, [id]))[0])) + log;
  return { found, log: log.slice(-LONGEST_LOG) };
}

/** Leaves a request where the worker looks each second, and waits for its answer. */
export async function askForStack({ pass, node, sealed }: FanOut, worker: number): Promise<string> {
  const { services, run } = pass;
  const { store, clock } = services;
  const idle = conflict('WorkerIdle', `Worker ${worker} of "${node.name}" is not at work.`, run.id);
  if (!sealed || !isLive(services, (await readWorkers(store, sealed))[worker]?.lease)) throw idle;
  const key = stackKey(sealed, worker);
  const before = await store.get<StackRecord>(key);
  // If another request came first, its answer will do.
  await store.write([{ put: key, data: {}, expect: before?.version ?? ABSENT }]);
  for (const giveUpAt = clock.now() + STACK_WAIT_MS; clock.now() < giveUpAt; ) {
    await sleep(clock, STACK_POLL_MS);
    const stack = (await store.get<StackRecord>(key))?.data.stack;
    if (stack !== undefined) return stack;
  }
  throw idle;
}
