import { killRun, pauseRun, resumeRun, retryFailedJobs, stopRun } from '../../lib/control/controls.js';
import { launch } from '../../lib/control/launch.js';
import { type RestartOptions, restart } from '../../lib/control/restart.js';
import { editSubtasks } from '../../lib/control/subtasks/edit.js';
import type { RunRecord } from '../../lib/model/records.js';
import type { Services } from '../../lib/runtime/services.js';
import { PROJECT } from './audit.js';
import { FLOW } from './code.js';
import { allJobs } from './plan.js';
import type { World } from './world.js';

/** People at the API. They act on what they see happen, so their requests land in the thick of it. */
export class Users {
  /** What each restart asked for, by the name that its run bears as `launchedBy`. */
  readonly restarts = new Map<string, RestartOptions>();
  /** The subtasks, and the jobs as a whole, that someone has asked to have done again. */
  readonly edited = new Set<string>();
  private readonly meddling: number;
  private controlsLeft = 6;
  private restartsLeft = 4;

  constructor(private readonly world: World) {
    this.meddling = world.dice.pick([0, 0.03, 0.1, 0.25]);
  }

  launch(delay: number): void {
    const { dice } = this.world;
    // The first is the date of the schedule's first fire.
    const params = { date: dice.pick(['0201', 'monday', 'tuesday', 'friday']) };
    const overlap = dice.maybe(0.25, dice.pick(['skip', 'queue', 'replace', 'pipeline'] as const));
    this.ask(`launch ${params.date}`, delay, (services) =>
      launch(services, { project: PROJECT, flow: FLOW, params, overlap, by: 'user' }),
    );
  }

  sawProgress(run: RunRecord): void {
    const { dice, weather } = this.world;
    if (!weather.stormy || !dice.chance(this.meddling) || this.controlsLeft-- <= 0) return;
    const { id } = run;
    const delay = dice.upTo(2000);
    const action = dice.pick(['kill', 'force', 'stop', 'pause', 'pause', 'retry', 'retry', 'retry', 'deploy', 'edit']);
    const what = `${action} ${id}`;
    if (action === 'edit') this.edit(run, delay);
    else if (action === 'deploy') this.ask(what, delay, (services) => this.world.deploy(services, 'second'));
    else if (action === 'retry') this.ask(what, delay, (services) => retryFailedJobs(services, id));
    else if (action === 'stop') this.ask(what, delay, (services) => stopRun(services, id));
    else if (action === 'pause') {
      this.ask(what, delay, (services) => pauseRun(services, id));
      this.resume(id, delay + dice.upTo(5000));
    } else this.ask(what, delay, (services) => killRun(services, id, { force: action === 'force' }));
  }

  sawEnd(run: RunRecord): void {
    const { dice, records } = this.world;
    if (!dice.chance(run.ended?.status === 'SUCCEEDED' ? 0.1 : 0.8) || this.restartsLeft-- <= 0) return;
    if (dice.chance(0.1)) this.edit(run, dice.upTo(3000));
    // Sometimes two people do it at once.
    for (let people = dice.pick([1, 1, 2]), delay = dice.upTo(5000); people > 0; people--) {
      const options: RestartOptions = {
        by: `user ${this.restarts.size}`,
        inDoubt: dice.pick([undefined, 'rerun', 'succeeded'] as const),
        from: dice.maybe(0.1, [dice.pick(allJobs(records.planOf(run))).name]),
      };
      this.restarts.set(options.by, options);
      this.ask(`restart ${run.id} ${JSON.stringify(options)}`, delay, (services) => restart(services, run.id, options));
    }
  }

  resume(run: string, delay: number): void {
    this.ask(`resume ${run}`, delay, (services) => resumeRun(services, run));
  }

  private edit(run: RunRecord, delay: number): void {
    const { dice, records } = this.world;
    const jobs = allJobs(records.planOf(run));
    const job = dice.pick(jobs.filter(({ kind, items }) => kind === 'fanOut' && items > 0));
    if (!job) return;
    const id = `${dice.between(0, job.items - 1)}`;
    const action = dice.pick(['rerun', 'mark', 'stop'] as const);
    const by = `user ${this.restarts.size}`;
    // In a run that has ended, an edit is a restart that redoes all that rests on the job.
    this.restarts.set(by, { by, reopen: { job: job.name, request: {} } });
    for (const unit of ['', id]) this.edited.add(`${run.instance.key} ${job.name} ${unit}`);
    this.ask(`${action} subtask ${id} of "${job.name}" in ${run.id}`, delay, (services) =>
      editSubtasks(services, { run: run.id, job: job.name, action, ids: [id], by }),
    );
  }

  /** The world has heard of any error, and a refusal is an answer like another. */
  private ask(what: string, delay: number, request: (services: Services) => Promise<unknown>): void {
    this.world.lambda.invoke(what, delay, async ({ services }) => void (await request(services))).catch(() => {});
  }
}
