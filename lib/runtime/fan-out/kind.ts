import { failureOf, IN_DOUBT } from '../../model/errors.js';
import type { JobNode } from '../../model/graph.js';
import type { JobRecord } from '../../model/records.js';
import { isFinal } from '../../model/status.js';
import { countsOf, type Tally } from '../../model/subtasks/marks.js';
import { type PageRecord, type Sealed, sealedOf } from '../../model/subtasks/records.js';
import type { ReduceHost } from '../../sandbox/fan-out/reduce.js';
import { readItemText, readPages, readParts, readWorkers, tallyOf } from '../../store/subtasks.js';
import type { Attempt, Outcome } from '../attempt.js';
import { itemCountsOf } from '../chunks/records.js';
import { stateHost } from '../kinds/job.js';
import type { Closing, Kind } from '../kinds/kind.js';
import { isLive } from '../lease.js';
import type { Pass } from '../pass.js';
import { describeFirstFailure } from './first-failure.js';
import { specOf } from './list.js';
import { openAttempt, openLevel } from './open.js';
import { restartFanOut } from './restart.js';
import { failureOfSubtasks } from './verdict.js';
import { failWorkers, isEnding, isUnsettled } from './workers.js';

async function ending(
  { services }: Pass,
  node: JobNode,
  sealed: Sealed,
  pages: readonly PageRecord[],
  tally: Tally,
): Promise<Outcome> {
  const changes = { counts: countsOf(tally, true) };
  const failure = failureOfSubtasks(specOf(node), tally);
  if (!failure) return { status: 'SUCCEEDED', changes };
  // A read that only adds detail must not change how the job ends.
  const first =
    failure.code !== IN_DOUBT && (await describeFirstFailure(services, sealed, pages).catch(services.report));
  const error = first ? { ...failure, message: `${failure.message} ${first}` } : failure;
  // After a rerun of chosen subtasks, a retry of the job would run the others too.
  return { status: 'FAILED', error: sealed.narrow ? { ...error, permanent: true } : error, changes };
}

async function reduce(attempt: Attempt, sealed: Sealed, pages: readonly PageRecord[], tally: Tally): Promise<Outcome> {
  const { services } = attempt.pass;
  const outcome = await ending(attempt.pass, attempt.node, sealed, pages, tally);
  const host: ReduceHost = {
    async readPage(page) {
      const record = pages[page] as PageRecord;
      const [items, events] = await Promise.all([
        readItemText(services, sealed, page),
        readParts(services, sealed, record, 'events'),
      ]);
      return { items, events, marks: record.marks };
    },
  };
  try {
    const output = await attempt.finish(
      attempt.enter('reduce', { pages: pages.length }, { ...host, ...stateHost(attempt) }),
    );
    if (outcome.status !== 'SUCCEEDED') return outcome;
    const counts = { ...outcome.changes?.counts, ...(specOf(attempt.node).chunks && itemCountsOf(output)) };
    return { ...outcome, changes: { counts }, output: await attempt.save(output) };
  } catch (error) {
    const failure = attempt.masker.maskFailure(failureOf(error));
    if (outcome.status !== 'FAILED') {
      const permanent = failure.permanent || sealed.narrow;
      return { status: 'FAILED', error: { ...failure, permanent }, changes: outcome.changes };
    }
    // The subtasks' failure is the likely cause, and doubt must not be hidden.
    attempt.log.write(`The reduce failed too: ${failure.stack ?? failure.message}\n`);
    return outcome;
  }
}

async function close(pass: Pass, node: JobNode, job: JobRecord): Promise<Closing> {
  const { services } = pass;
  const sealed = sealedOf(job) as Sealed;
  const workers = await readWorkers(services.store, sealed);
  const busy = workers.findIndex((worker) => isLive(services, worker?.lease));
  if (busy >= 0) return { on: 'worker', job: node.index, worker: busy };
  if (workers.some(isUnsettled)) return { again: true };

  const tally = tallyOf(sealed.tally, workers);
  const changes = { counts: countsOf(tally, true) };
  const error = workers.find((worker) => worker?.error)?.error;
  if (isEnding(pass, node)) return { status: 'KILLED', changes };
  if (error && workers.some((worker) => !worker?.error))
    return (await failWorkers(services, sealed, error)) ? close(pass, node, job) : { again: true };
  if (error) {
    const doubt = changes.counts.inDoubt > 0 ? failureOfSubtasks(specOf(node), tally) : undefined;
    return {
      status: 'FAILED',
      error: doubt ? { ...doubt, message: `${error.message} ${doubt.message}` } : error,
      changes,
    };
  }
  if (tally.queued) return { again: true };
  const pages = (await readPages(services.store, sealed)).map(({ data }) => data);
  if (pages.some(({ mapping }) => mapping)) return { phase: 'split', work: openLevel };
  if (!specOf(node).reduce) return ending(pass, node, sealed, pages, tally);
  return { phase: 'reduce', work: (attempt) => reduce(attempt, sealed, pages, tally) };
}

export const fanOut: Kind = {
  start: openAttempt,
  close,
  restart: restartFanOut,
  // The reduce of a chunk step's partitions only adds up their counts.
  mayRepeat: (job, node) => job.phase !== 'reduce' || Boolean(specOf(node).chunks),

  summary(_node, job) {
    return { workers: Array.from({ length: job.open ? (sealedOf(job)?.workers ?? 0) : 0 }, (_, worker) => worker) };
  },

  async counts({ store }, job) {
    const sealed = sealedOf(job);
    return sealed && countsOf(tallyOf(sealed.tally, await readWorkers(store, sealed)), isFinal(job.status));
  },
};
