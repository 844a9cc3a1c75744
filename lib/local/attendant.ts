import { tendRun } from '../control/tend.js';
import { projectOfRun } from '../model/ids.js';
import { deliverNotice } from '../notify/deliver.js';
import { type Cancel, repeat } from '../ports/clock.js';
import { queryAll } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { advanceBackfill } from '../schedules/backfill.js';
import { getBackfill } from '../store/backfills.js';
import { type Errand, errandsOf } from '../store/errands.js';
import { type Notice, noticesOf } from '../store/notices.js';
import { overseeRun } from '../sweep/oversee.js';
import { handleDue } from '../sweep/sweep.js';

const TEND_MS = 1000;
const NEWEST_NOTICES = 200;

/**
 * Does a server's duties for the one run or backfill that a command follows. It fires no schedule and starts no other
 * flow, since the command may end at any moment.
 */
export class Attendant {
  private readonly projects = new Set<string>();
  private readonly since: number;
  private telling: Promise<void> = Promise.resolve();

  constructor(private readonly services: Services) {
    this.since = services.clock.now();
  }

  keepMoving(run: string): Cancel {
    return this.attend(run, () => this.oversee(run));
  }

  keepBackfilling(id: string): Cancel {
    const round = async (): Promise<void> => {
      await advanceBackfill(this.services, id);
      for (const run of (await getBackfill(this.services.store, id)).data.running) await this.oversee(run);
    };
    void round().catch(this.services.report);
    return this.attend(id, round);
  }

  /** Sends what is still owed. What fails stays in the outbox for a server. */
  finish(): Promise<void> {
    this.telling = this.telling.then(async () => {
      for (const project of this.projects) await this.tell(project).catch(this.services.report);
    });
    return this.telling;
  }

  private attend(id: string, round: () => Promise<void>): Cancel {
    const { clock, report } = this.services;
    this.projects.add(projectOfRun(id));
    const cancels = [repeat(clock, TEND_MS, round, report), repeat(clock, TEND_MS, () => this.finish(), report)];
    return () => {
      for (const cancel of cancels) cancel();
    };
  }

  private async oversee(id: string): Promise<void> {
    const { behind = [], follows } = await overseeRun(this.services, id);
    // The process of a run that this one waits for may be gone.
    for (const earlier of follows ? [follows] : behind) await tendRun(this.services, earlier);
  }

  private async tell(project: string): Promise<void> {
    const { services } = this;
    const { store } = services;
    for (const errand of await queryAll<Errand>(store, { pk: errandsOf(project) }))
      if ('run' in errand.data) await handleDue(services, errand);
    const { items } = await store.query<Notice>({ pk: noticesOf(project), descending: true, limit: NEWEST_NOTICES });
    await Promise.all(
      items.filter(({ data }) => data.createdAt >= this.since).map((notice) => deliverNotice(services, notice)),
    );
  }
}
