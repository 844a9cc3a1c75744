import { killRun, stopRun } from '../api/operations/controls.js';
import { markJobSucceeded } from '../api/operations/instances.js';
import { launchRun, previewRestart, restartRun } from '../api/operations/launches.js';
import { showLog } from '../api/operations/logs.js';
import { showJob, showRun } from '../api/operations/runs.js';
import type { PlanView } from '../api/views/restart.js';
import type { RunView } from '../api/views/run.js';
import type { Duration } from '../model/duration.js';
import type { Json, JsonObject } from '../model/json.js';
import { type FailureAction, isGood } from '../model/status.js';
import type { RestartChoices } from '../runtime/kinds/restart.js';
import type { Context } from '../sdk/context.js';
import type { Flow } from '../sdk/flow.js';
import type { Awaitable, Job } from '../sdk/options.js';
import { lengthOf } from './clock.js';
import { PROJECT, Rig } from './rig.js';
import { StubbedCode } from './stubs.js';

/** A job, or its full name. */
type Named<Output = unknown> = Job<Output> | string;

// biome-ignore lint/suspicious/noExplicitAny: a job's type holds its output alone, so its inputs and items are not known
type Loose = any;

/** A stub for a job with no output need not return anything. */
// biome-ignore lint/suspicious/noConfusingVoidType: it is the return type of the stub
type Returned<Output> = undefined extends Output ? Output | void : Output;

/** The options of `testFlow`. */
export interface TestOptions {
  /** Where the clock starts. @default the present */
  now?: Date | string | number;
  /** The only secrets that jobs can have. */
  secrets?: Record<string, string>;
}

/** How a test launches a run. */
export interface RunOptions<Params> extends RestartChoices {
  params?: Partial<Params>;
  failureAction?: FailureAction;
  disabled?: Named[];
}

/** How a test restarts a run. */
export interface RestartOptions<Params> extends RunOptions<Params> {
  from?: Named[];
  enabled?: Named[];
}

/** A run as the API shows it, at the moment that it was asked for. */
export interface TestRun extends RunView {
  /** Throws, with the job's own error, unless the job has succeeded or was skipped. */
  output<Output>(job: Named<Output>): Output;
  /** What the job's latest attempt wrote to `ctx.log`, or its command printed. */
  log(job: Named): Promise<string>;
}

/** The time that a flow under test sees. */
export interface TestClock {
  now(): Date;
  /** Lets time pass, with the retries and timeouts that fall in it. */
  advance(duration: Duration): Promise<void>;
  advanceTo(time: Date | string | number): Promise<void>;
  /** For a stub that takes time. It rejects if the job is killed or times out. */
  sleep(duration: Duration): Promise<void>;
}

type RunRef = Pick<RunView, 'id'>;

function asJson<T extends Json>(value: unknown): T | undefined {
  const text = JSON.stringify(value, (_, part) => (typeof part === 'bigint' ? String(part) : part));
  return text === undefined ? undefined : JSON.parse(text);
}

function clockOf({ clock, activity }: Rig): TestClock {
  const wait = (ms: number, signal: AbortSignal | undefined): Promise<void> =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => {
        cancel();
        reject(signal?.reason);
      };
      const cancel = clock.after(ms, () => {
        signal?.removeEventListener('abort', abort);
        resolve();
      });
      signal?.addEventListener('abort', abort);
    });
  return {
    now: () => new Date(clock.now()),
    advance: (duration) => clock.advance(duration),
    advanceTo: (time) => clock.advanceTo(time),
    sleep: (duration) => activity.asleep((signal) => wait(lengthOf(duration), signal)),
  };
}

/** One flow under test, with a store of its own. Close it when the test ends. */
export class FlowTest<Params> {
  readonly clock: TestClock;
  private readonly code: StubbedCode;
  private readonly rig: Rig;

  constructor(
    private readonly flow: Flow<Params>,
    { now, secrets = {} }: TestOptions,
  ) {
    this.code = new StubbedCode(flow);
    this.rig = new Rig(this.code, secrets, now);
    this.clock = clockOf(this.rig);
  }

  /** Replaces a job of any kind with a function. Its `after`, `when`, retries and timeout still apply. */
  stub<Output>(job: Named<Output>, run: (ctx: Context<Params, Loose>) => Awaitable<NoInfer<Returned<Output>>>): this;
  /** Replaces some of a job's functions, such as a fan-out's `each`. */
  stub(job: Named, functions: Record<string, (...args: Loose[]) => unknown>): this;
  stub(job: Named, replacement: Parameters<StubbedCode['stub']>[1]): this {
    this.code.stub(job, replacement);
    return this;
  }

  unstub(job: Named): this {
    this.code.stub(job, undefined);
    return this;
  }

  /** Launches the flow and runs it to its end, skipping over delays. A run that fails is returned, not thrown. */
  async run(options: RunOptions<Params> = {}): Promise<TestRun> {
    return this.finish(await this.launch(options));
  }

  /** Launches the flow, and returns once it can get no further without the clock. */
  async start(options: RunOptions<Params> = {}): Promise<TestRun> {
    return this.show(await this.launch(options));
  }

  /** Restarts the run's instance with the present stubs, and runs it to its end. */
  async restart(run: RunRef, options: RestartOptions<Params> = {}): Promise<TestRun> {
    await this.rig.register();
    return this.finish(await this.rig.client.call(restartRun, this.restartInput(run, options)));
  }

  /** What `restart` would keep and repeat. */
  async dryRun(run: RunRef, options: RestartOptions<Params> = {}): Promise<PlanView> {
    await this.rig.register();
    return this.rig.client.call(previewRestart, this.restartInput(run, options));
  }

  async finish(run: RunRef): Promise<TestRun> {
    await this.rig.finish(run.id);
    return this.show(run);
  }

  async show({ id: run }: RunRef): Promise<TestRun> {
    await this.rig.settle();
    const view = await this.rig.client.call(showRun, { run });
    for (const [job, { outputOmitted }] of Object.entries(view.jobs))
      if (outputOmitted) view.jobs[job] = await this.rig.client.call(showJob, { run, job });
    return {
      ...view,
      output: <Output>(job: Named<Output>) => outputOf(view, this.code.nameOf(job)) as Output,
      log: (job) => this.readLog(run, this.code.nameOf(job)),
    };
  }

  async kill(run: RunRef): Promise<TestRun> {
    return this.show(await this.rig.client.call(killRun, { run: run.id }));
  }

  /** A graceful stop. */
  async stop(run: RunRef): Promise<TestRun> {
    return this.show(await this.rig.client.call(stopRun, { run: run.id }));
  }

  async markSucceeded<Output>(run: RunRef, job: Named<Output>, output?: NoInfer<Output>): Promise<TestRun> {
    await this.rig.client.call(markJobSucceeded, { run: run.id, job: this.code.nameOf(job), output: asJson(output) });
    return this.show(run);
  }

  /** Every running job loses its worker, as when the machine dies, and a new engine takes the runs over. */
  crash(): Promise<void> {
    return this.rig.crash();
  }

  close(): Promise<void> {
    return this.rig.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private async launch(options: RunOptions<Params>): Promise<RunRef> {
    await this.rig.register();
    return this.rig.client.call(launchRun, { ...this.launchInput(options), project: PROJECT, flow: this.flow.name });
  }

  private launchInput({ params, disabled, ...others }: RunOptions<Params>) {
    return { ...others, params: asJson<JsonObject>(params), disabled: this.namesOf(disabled) };
  }

  private restartInput({ id }: RunRef, { from, enabled, ...others }: RestartOptions<Params>) {
    return { ...this.launchInput(others), run: id, from: this.namesOf(from), enabled: this.namesOf(enabled) };
  }

  private namesOf(jobs: Named[] | undefined): string[] | undefined {
    return jobs?.map((job) => this.code.nameOf(job));
  }

  private async readLog(run: string, job: string): Promise<string> {
    for (let text = '', offset = 0; ; ) {
      const part = await this.rig.client.call(showLog, { run, job, offset });
      if (part.next === offset) return text;
      text += part.text;
      offset = part.next;
    }
  }
}

function outputOf({ jobs }: RunView, name: string): unknown {
  const job = jobs[name];
  if (!job) throw new Error(`Job "${name}" has no output: the embedded flow that holds it is stubbed.`);
  if (isGood(job.status)) return job.output ?? undefined;
  const why = job.error ? ` ${job.error.stack ?? `${job.error.code}: ${job.error.message}`}` : '';
  throw new Error(`Job "${name}" has no output: it is ${job.status}.${why}`);
}
