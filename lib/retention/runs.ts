import pMap from 'p-map';
import { abandonInstance } from '../control/instances.js';
import { Refusal } from '../model/errors.js';
import { idAt, sortablePartOf } from '../model/ids.js';
import type { RunRecord } from '../model/records.js';
import { queryAll } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { lookAgainBefore, putLookAgain } from '../store/retention.js';
import { getInstance, runKey, runSource } from '../store/runs.js';
import { runsInUse } from './in-use.js';
import { removeInstance } from './instances.js';

const RUNS_AT_ONCE = 32;

export interface Pruning {
  /** What ended before this time goes. */
  cutoff: number;
  /** No more is begun after this time. */
  deadline: number;
  /** Who abandons the old instances that failed. Without it they stay. */
  abandonAs?: string | undefined;
  dryRun?: boolean | undefined;
}

/** Walks the list of all runs from its old end, so a run pays nothing for retention until its time has come. */
export class RunPruner {
  readonly counts = { runs: 0, failedKept: 0 };
  private readonly inUse = new Map<string, Promise<Set<string>>>();

  constructor(
    private readonly services: Services,
    private readonly pruning: Pruning,
  ) {}

  /** Starts at the sortable id `from`. Every run before `next` has been seen to. */
  async walk(from = ''): Promise<{ next: string; done: boolean }> {
    const { store, clock } = this.services;
    const query = { ...runSource({}), from, below: idAt(this.pruning.cutoff), limit: 2 * RUNS_AT_ONCE };
    let next = from;
    let cursor: string | undefined;
    do {
      const page = await store.query<RunRecord>({ ...query, cursor });
      await pMap(page.items, ({ data }) => this.attend(data), { concurrency: RUNS_AT_ONCE });
      const last = page.items.at(-1);
      if (last) next = `${sortablePartOf(last.data.id)}.`;
      cursor = page.cursor;
    } while (cursor !== undefined && clock.now() < this.pruning.deadline);
    return { next, done: cursor === undefined };
  }

  /** Sees to the runs that an earlier walk had to leave. */
  async lookAgain(): Promise<void> {
    const { store, clock } = this.services;
    for (const { pk, sk, data: id } of await queryAll<string>(store, lookAgainBefore(this.pruning.cutoff))) {
      if (clock.now() >= this.pruning.deadline) return;
      const run = await store.get<RunRecord>(runKey(id));
      if (run) await this.attend(run.data);
      await store.write([{ delete: { pk, sk } }]);
    }
  }

  /** A run that cannot be removed must not hold up the others. */
  private attend(run: RunRecord): Promise<void> {
    return this.visit(run).catch((error) => {
      this.services.report(error);
      return this.later(run);
    });
  }

  private async visit(run: RunRecord): Promise<void> {
    const { services, counts } = this;
    const { cutoff, abandonAs, dryRun } = this.pruning;
    const instance = await getInstance(services.store, run);
    // An instance goes as a whole, when its latest run does.
    if (instance?.data.latestRun !== run.id) return;
    const { ended, abandoned } = run;
    if (!ended || ended.at >= cutoff) return this.later(run, ended?.at);
    const restartable = ended.status !== 'SUCCEEDED' && !abandoned;
    if (restartable && abandonAs === undefined) return void counts.failedKept++;
    if (await this.isInUse(run)) return this.later(run);
    if (dryRun) counts.runs += run.instance.run;
    else if (restartable) await this.abandon(run, abandonAs as string);
    else {
      const removed = await removeInstance(services, instance, run);
      counts.runs += removed;
      if (removed === 0) await this.later(run);
    }
  }

  private async abandon({ id }: RunRecord, by: string): Promise<void> {
    const reason = 'It was old, and removed on request.';
    const last = await abandonInstance(this.services, id, { by, reason }).catch((error) => {
      // It has been restarted meanwhile.
      if (!(error instanceof Refusal)) throw error;
    });
    if (last) await this.visit(last);
  }

  private async later({ id }: RunRecord, since = this.pruning.cutoff): Promise<void> {
    if (!this.pruning.dryRun) await this.services.store.write([putLookAgain(id, since)]);
  }

  private async isInUse({ project, id, restartOf }: RunRecord): Promise<boolean> {
    const inUse = this.inUse.get(project) ?? runsInUse(this.services.store, project);
    this.inUse.set(project, inUse);
    const ids = await inUse;
    if (ids.has(id) || ids.size === 0 || restartOf === undefined) return ids.has(id);
    const earlier = await this.services.store.get<RunRecord>(runKey(restartOf));
    return earlier !== undefined && this.isInUse(earlier.data);
  }
}
