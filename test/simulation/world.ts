import { registerProject } from '../../lib/deploy/register.js';
import { messageOf, Refusal, refuseOnErrors } from '../../lib/model/errors.js';
import { Signal } from '../../lib/model/events.js';
import type { Services } from '../../lib/runtime/services.js';
import { describe } from '../../lib/sandbox/describe/describe.js';
import type { ProjectCode } from '../../lib/sandbox/entries/project.js';
import type { EntryScope } from '../../lib/sandbox/entries/scope.js';
import { fireSchedule } from '../../lib/schedules/fire.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { audit, fireAt, PROJECT } from './audit.js';
import { codeOf, FLOW, fireTimes, SCHEDULE } from './code.js';
import { Dice } from './dice.js';
import { Lambda } from './lambda.js';
import { Table } from './memory-store.js';
import { type FlowPlan, nextVersion, randomFlow } from './plan.js';
import { Pool } from './pool.js';
import { Records } from './records.js';
import type { Sabotage } from './sabotage.js';
import { StepFunctions } from './step-functions.js';
import { START, Timeline } from './timeline.js';
import { Users } from './users.js';
import { type Fault, Weather } from './weather.js';
import { Witness } from './witness.js';

const MINUTE = 60_000;
const STORM_MS = 5 * MINUTE;

/** Enough for every restart and retry delay, and far short of a park's timeout, which would hide a lost wake-up. */
const TIME_TO_END_MS = 60 * MINUTE;
const PARK_MS = 6 * 60 * MINUTE;

export interface Breach {
  invariant: string;
  message: string;
}

export interface WorldOptions {
  sabotage: Sabotage;
  onFault(fault: Fault): void;
  say?: ((line: string) => void) | undefined;
}

/** All that one seed makes: a deployment on a model of AWS, a flow, its users and its faults. */
export class World {
  readonly timeline = new Timeline();
  readonly dice: Dice;
  readonly weather: Weather;
  readonly table: Table;
  readonly bucket = new Map<string, Buffer>();
  readonly worthFromBytes: number;
  readonly lambda: Lambda;
  readonly stepFunctions = new StepFunctions(this);
  readonly pool = new Pool(this);
  readonly users: Users;
  readonly records = new Records(this);
  readonly witness = new Witness(this);
  readonly sabotage: Sabotage;
  /** The first version. `plans` has each by its bundle's digest, and `projects` by the sandbox's name for it. */
  readonly plan: FlowPlan;
  readonly plans = new Map<string, FlowPlan>();
  readonly projects = new Map<string, ProjectCode>();
  readonly trace: ((what: string, details?: unknown) => void) | undefined;
  breach: Breach | undefined;
  private endBy = START + STORM_MS + TIME_TO_END_MS;

  constructor(seed: number, { sabotage, onFault, say }: WorldOptions) {
    const { timeline } = this;
    const dice = new Dice(seed);
    this.dice = dice;
    this.sabotage = sabotage;
    this.trace =
      say &&
      ((what, details) => {
        const time = ((timeline.now - START) / 1000).toFixed(3);
        say(`${time} ${timeline.current.name} ${what} ${JSON.stringify(details) ?? ''}`);
      });
    this.weather = new Weather(dice, (fault) => {
      this.trace?.(`FAULT ${fault}`);
      onFault(fault);
    });
    this.table = new Table({
      now: () => timeline.now,
      indexLag: () => (this.weather.strikes('indexLags') ? dice.upTo(3 * MINUTE) : 0),
      onCommit: (rows) => this.records.committed(rows),
    });
    // A low threshold sends outputs and state to the bucket, as large ones go.
    this.worthFromBytes = dice.pick([8, 100_000, 100_000]);
    this.lambda = new Lambda(this, dice.pick([70_000, 15 * MINUTE]));
    this.users = new Users(this);
    const pooled = dice.chance(0.15);
    if (pooled) this.pool.open(dice.between(1, 2));
    this.plan = randomFlow(dice, pooled);
    this.plans.set('first', this.plan).set('second', nextVersion(dice, this.plan, pooled));
  }

  broke(invariant: string, message: string): void {
    this.trace?.(`BROKEN ${invariant}: ${message}`);
    this.breach ??= { invariant, message };
    this.timeline.stopped = true;
  }

  /** For errors that Millrace reports or lets out of a function. */
  heardOf(error: unknown): void {
    if (error instanceof Signal || error instanceof Refusal) return;
    const { name, code = name } = error as Error & { code?: string };
    if (code !== 'Injected' && code !== 'LeaseLost') this.broke('machinery', `${name}: ${messageOf(error)}`);
  }

  allowForParkTimeout(): void {
    this.endBy += PARK_MS;
  }

  /** After how long each copy of a message arrives. */
  deliveries(): number[] {
    const { weather, dice } = this;
    const copies = weather.strikes('messageLost') ? 0 : weather.strikes('messageDoubled') ? 2 : 1;
    return Array.from({ length: copies }, () => dice.upTo(weather.strikes('messageLate') ? 2 * MINUTE : 20));
  }

  async deploy(services: Services, digest: string): Promise<void> {
    const project = codeOf(this, this.plans.get(digest) as FlowPlan);
    this.projects.set(`${PROJECT}/${digest}`, project);
    const { manifest, problems } = await describe({ project, locate: () => undefined } as unknown as EntryScope);
    refuseOnErrors('InvalidProject', problems);
    await registerProject(services, { name: PROJECT, manifest, bundle: { digest }, by: 'user' });
  }

  async play(): Promise<void> {
    const onThrow = (error: unknown): void => this.broke('machinery', messageOf(error));
    this.trace?.(
      'has the flow',
      JSON.parse(JSON.stringify(this.plan, (key, value) => (key === 'enclosing' ? undefined : value))),
    );
    this.lambda.invoke('deploy', 0, ({ services }) => this.deploy(services, 'first')).then(() => this.begin(), onThrow);
    await this.timeline.play(onThrow);
    if (!this.breach) await audit(this).catch(onThrow);
  }

  private begin(): void {
    const { timeline, dice, lambda, weather } = this;
    weather.stormy = true;
    timeline.after(timeline.cloud, STORM_MS, () => {
      weather.stormy = false;
    });
    for (let count = dice.between(this.plan.schedule ? 0 : 2, 4); count > 0; count--)
      this.users.launch(dice.upTo(MINUTE));
    const ref = { project: PROJECT, flow: FLOW, name: SCHEDULE };
    const ring = (): unknown => lambda.deliver('alarm', ({ services }) => fireSchedule(services, ref)).catch(() => {});
    for (const at of fireTimes(this.plan))
      for (const delay of this.deliveries()) timeline.after(timeline.cloud, at - timeline.now + delay, ring);
    // The sweep may come at the very moment of the alarms, or in the midst of the first jobs.
    const first = dice.pick([fireTimes(this.plan)[0] ?? 0, timeline.now + dice.upTo(MINUTE)]);
    timeline.after(timeline.cloud, first - timeline.now, () => this.eachMinute());
  }

  private eachMinute(): void {
    const { timeline, lambda } = this;
    const live = [...this.records.runs.values()].filter(({ ended }) => !ended);
    const unfired = fireTimes(this.plan).filter((at) => !fireAt(this, at));
    if (live.length + unfired.length + lambda.busy === 0 && !this.pool.hasFrozenWorker) timeline.stopped = true;
    else if (timeline.now > this.endBy) {
      if (live[0]) this.broke('ends', `${live[0].id} has not ended`);
      else if (unfired[0]) this.broke('fire', `The fire at ${unfired[0]} has no record`);
      else this.broke('ends', 'A function is still at work');
    }
    for (const { id, paused } of live) if (paused) this.users.resume(id, 0);
    lambda.deliver('sweep', ({ services }) => sweep(services)).catch(() => {});
    const isLongWait = timeline.now > START + STORM_MS + TIME_TO_END_MS;
    timeline.after(timeline.cloud, isLongWait ? 10 * MINUTE : MINUTE, () => this.eachMinute());
  }
}
