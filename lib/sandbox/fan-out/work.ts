import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { formatDuration } from '../../model/duration.js';
import { type Failure, failureOf } from '../../model/errors.js';
import { itemTextOf, linesOf, nameOf, parseField } from '../../model/subtasks/lines.js';
import { offsetsOf } from '../../model/subtasks/marks.js';
import type { InFlight } from '../../model/subtasks/records.js';
import { type JobCall, openJob } from '../entries/context.js';
import type { EntryScope } from '../entries/scope.js';
import { PREEMPTION } from '../protocol.js';
import { framesOf, Journal } from './journal.js';
import { Pace, SLICE_MS } from './pace.js';
import {
  type Grant,
  HEARTBEAT_MS,
  type Options,
  PROBES,
  type Probes,
  type Report,
  type WorkerHost,
  type WorkSettings,
} from './protocol.js';
import { EachContext, Subtask, type Surroundings } from './subtask.js';
import { findTracing } from './tracing.js';

const REVIEW_MS = 25;
const REPORT_SIZE = 4 * 1024 * 1024;
const IN_FLIGHT_SHOWN = 20;

/** Tells whose code is running, so that `console` and stray errors reach the right subtask. */
const current = new AsyncLocalStorage<Subtask>();

type Input = { call: JobCall; settings: WorkSettings; grant: Grant };

/** Runs the subtasks that a worker has claimed, and keeps its claim to a fraction of a second of work. */
class Work {
  private readonly around: Surroundings;
  private readonly journal: Journal;
  private readonly pace: Pace;
  private readonly tracing = findTracing();
  private readonly clockOffset: number;
  private waiting: Subtask[] = [];
  private next = 0;
  private readonly running = new Set<Subtask>();
  /** Stopped, yet perhaps still at work. They are reported only when the thread, which then ends, returns. */
  private readonly abandoned: { subtask: Subtask; error: unknown }[] = [];
  private draining = false;
  private toldOfDraining = false;
  private mustYield = false;
  private syncing = false;
  private syncedAt: number;
  private syncTook = 0;
  private askAt = 0;
  private breathedAt: number;
  private resume: { cancel(): void } | undefined;
  private done: { resolve(): void; reject(error: unknown): void } | undefined;

  constructor(
    private readonly scope: EntryScope<WorkerHost>,
    call: JobCall,
    private readonly settings: WorkSettings,
  ) {
    const { options, ctx } = openJob<Options>(scope as EntryScope<object>, call);
    this.journal = new Journal(scope, settings, call.secrets);
    this.pace = new Pace(settings);
    this.clockOffset = settings.now - performance.now();
    this.syncedAt = this.breathedAt = settings.now;
    const log = this.journal.log.bind(this.journal);
    this.around = { call, job: ctx, options, host: scope.host, shouldYield: () => this.mustYield, log };
  }

  async run(grant: Grant): Promise<Report> {
    const review = setInterval(() => this.review(), REVIEW_MS);
    this.scope.signal().addEventListener('abort', () => {
      this.draining = true;
      const mark = this.scope.signal().reason === PREEMPTION ? 'queued' : 'cancelled';
      for (const subtask of this.running) this.stop(subtask, { mark });
      this.review();
    });
    try {
      await new Promise<void>((resolve, reject) => {
        this.done = { resolve, reject };
        this.draining = this.scope.signal().aborted;
        this.accept(grant);
      });
    } finally {
      this.done = undefined;
      clearInterval(review);
      this.resume?.cancel();
    }
    for (const { subtask, error } of this.abandoned) this.journal.end(subtask, this.now(), true, error);
    // One turn of the event loop lets a forgotten rejection reach its subtask's log, and not fail the worker.
    await nextTurn();
    await this.tracing?.flush();
    return { pages: this.journal.take(), want: 0, inFlight: [] };
  }

  log(text: string): boolean {
    const subtask = current.getStore();
    if (subtask?.around !== this.around) return false;
    this.journal.log(subtask, text);
    return true;
  }

  /** An error that a subtask left uncaught, in a timer or a forgotten promise, is that subtask's alone. */
  uncaught(error: unknown): boolean {
    const subtask = current.getStore();
    if (subtask?.around !== this.around) return false;
    const { message, stack } = failureOf(error);
    this.journal.log(subtask, `${[`Uncaught: ${message}`, ...(framesOf(this.scope, stack) ?? [])].join('\n')}\n`);
    this.abandon(subtask, error);
    return true;
  }

  /** It is called in the midst of whatever the thread is doing, so the stack below it is that of the subtask. */
  describe(): string {
    const frames = framesOf(this.scope, new Error().stack);
    const busy = frames && current.getStore();
    const waits = this.inFlight()
      .filter(({ id }) => id !== busy?.id)
      .map(({ id, startedAt }) => `${nameOf(id)} has been in flight for ${formatDuration(this.now() - startedAt)}.`);
    const head = frames
      ? [`${busy ? nameOf(busy.id) : 'The worker'} is running:`, ...frames]
      : ["None of the project's code is running: the subtasks wait for timers or for input and output."];
    return [...head, ...waits].join('\n');
  }

  /** Spares the neighbours of a subtask that exits or blocks: what has ended or never began is not in doubt. */
  sayLastWords(isBlocked: boolean): string {
    this.draining = true;
    const culprit = current.getStore();
    if (isBlocked && culprit && this.running.delete(culprit)) {
      culprit.ended = true;
      culprit.stop ??= this.timedOut(culprit);
      this.journal.end(culprit, this.now(), true, undefined);
    }
    const begun = [...this.running, ...this.abandoned.map(({ subtask }) => subtask)];
    const running = begun.map(({ page, offset }) => ({ page, offset }));
    this.scope.host.lastWords({ pages: this.journal.take(), running }).catch(() => {});
    return 'said';
  }

  private now(): number {
    return performance.now() + this.clockOffset;
  }

  private get queued(): number {
    return this.waiting.length - this.next;
  }

  private accept({ slice, stop, drain, askAgainIn }: Grant): void {
    this.waiting = this.waiting.slice(this.next);
    this.next = 0;
    if (slice) {
      const lines = linesOf(slice.items);
      offsetsOf(slice.offsets).forEach((offset, at) => {
        this.waiting.push(new Subtask(this.around, slice.page, offset, lines[at] as string, slice.pasts[offset]));
      });
    }
    for (const { page, offset } of stop) {
      const subtask = [...this.running, ...this.waiting].find((one) => one.page === page && one.offset === offset);
      if (subtask) this.stop(subtask, { mark: 'stopped' });
    }
    this.mustYield ||= drain;
    this.draining ||= drain;
    this.breathedAt = this.now();
    this.askAt = this.breathedAt + askAgainIn;
    this.fill(this.breathedAt);
    this.review();
  }

  private fill(since: number): void {
    let now = since;
    while (this.queued > 0 && this.running.size < this.settings.concurrency && !this.draining && !this.resume) {
      const wait = this.pace.waitAt(now);
      // Subtasks that never wait would otherwise keep the thread from its timers and messages.
      if (wait > 0 || now - this.breathedAt > REVIEW_MS) {
        this.pause(wait);
        return;
      }
      const subtask = this.waiting[this.next++] as Subtask;
      if (subtask.stop) this.journal.release(subtask);
      else this.start(subtask, now);
      now = this.now();
    }
  }

  private pause(ms: number): void {
    const goOn = (): void => {
      this.resume = undefined;
      this.breathedAt = this.now();
      this.review();
      this.fill(this.breathedAt);
    };
    const [timer, immediate] = ms > 0 ? [setTimeout(goOn, ms)] : [undefined, setImmediate(goOn)];
    this.resume = { cancel: () => (timer ? clearTimeout(timer) : clearImmediate(immediate)) };
  }

  private start(subtask: Subtask, now: number): void {
    subtask.startedAt = now;
    this.running.add(subtask);
    this.pace.started();
    this.limit(subtask);
    current.run(subtask, () => {
      let outcome: Promise<unknown>;
      try {
        outcome = Promise.resolve(this.invoke(subtask));
      } catch (error) {
        outcome = Promise.reject(error);
      }
      outcome.then(
        (value) => this.returned(subtask, false, value),
        (error) => this.returned(subtask, true, error),
      );
    });
  }

  /** Saves the subtask's state, however its code has ended. */
  private returned(subtask: Subtask, threw: boolean, value: unknown): void {
    subtask.isDone = !threw;
    if (!subtask.state) this.finish(subtask, threw, value);
    else
      subtask.checkpoint().then(
        () => this.finish(subtask, threw, value),
        (error) => this.finish(subtask, true, error),
      );
  }

  private invoke(subtask: Subtask): unknown {
    const { options, call } = this.around;
    const each = (): unknown => options.each(parseField(itemTextOf(subtask.line)), new EachContext(subtask));
    if (!this.tracing) return each();
    const attributes = { 'millrace.run': call.run, 'millrace.flow': call.flow, 'millrace.subtask': subtask.id };
    return this.tracing.trace(call.job, attributes, (traceId) => {
      subtask.traceId = traceId;
      return each();
    });
  }

  private limit(subtask: Subtask): void {
    const { timeout } = this.settings;
    if (timeout === undefined) return;
    subtask.timer = setTimeout(() => this.stop(subtask, this.timedOut(subtask)), Math.min(timeout, 2 ** 31 - 1));
  }

  private timedOut({ id }: Subtask): { error: Failure } {
    const message = `${nameOf(id)} passed its timeout of ${formatDuration(this.settings.timeout ?? 0)}.`;
    return { error: { code: 'Timeout', message } };
  }

  private stop(subtask: Subtask, why: NonNullable<Subtask['stop']>): void {
    if (subtask.stop || subtask.ended || subtask.isDone) return;
    subtask.stop = why;
    if (!this.running.has(subtask)) return;
    clearTimeout(subtask.timer);
    subtask.timer = setTimeout(() => this.abandon(subtask, undefined), this.settings.graceMs);
    current.run(subtask, () => subtask.controller?.abort());
  }

  private abandon(subtask: Subtask, error: unknown): void {
    if (!this.running.delete(subtask)) return;
    subtask.ended = true;
    clearTimeout(subtask.timer);
    subtask.controller?.abort();
    this.abandoned.push({ subtask, error });
    this.draining = true;
    this.review();
  }

  private finish(subtask: Subtask, threw: boolean, value: unknown): void {
    if (!this.running.delete(subtask)) {
      // It was given up, but it has ended by itself before the thread did.
      const at = this.abandoned.findIndex((one) => one.subtask === subtask && one.error === undefined);
      if (at < 0 || !this.done) return;
      this.abandoned.splice(at, 1);
      this.journal.end(subtask, this.now(), threw, value);
      return;
    }
    const now = this.now();
    subtask.ended = true;
    if (subtask.timer) clearTimeout(subtask.timer);
    this.journal.end(subtask, now, threw, value);
    this.pace.record(now - subtask.startedAt);
    this.fill(now);
    if (this.queued === 0 || this.draining || this.journal.size > REPORT_SIZE) this.review();
  }

  /** Decides whether to report, claim more, hand some back or return. */
  private review(): void {
    const now = this.now();
    this.endOverdue(now);
    if (this.syncing || !this.done) return;
    let age = 0;
    for (const { startedAt } of this.running) age += (now - startedAt) / this.running.size;
    const reserve = this.draining ? 0 : this.pace.reserve(now, this.running.size, age);
    const isDue = now - this.syncedAt >= SLICE_MS;
    const isHoarding = this.queued > (isDue ? reserve : 2 * reserve);
    if (isHoarding) for (const subtask of this.waiting.splice(this.next + reserve)) this.journal.release(subtask);
    const want = reserve - this.queued;
    const mayAsk = want > 0 && now >= this.askAt;
    if (this.running.size === 0 && this.queued === 0 && !mayAsk) {
      this.done.resolve();
      return;
    }
    // Asking before the queue is empty hides the time that the answer takes.
    const isLow = mayAsk && this.queued <= reserve * Math.min(0.5, (2 * this.syncTook) / SLICE_MS);
    const hasNews = this.journal.size > (isDue || this.draining ? 0 : REPORT_SIZE);
    const isSilent = now - this.syncedAt >= HEARTBEAT_MS || (this.draining && !this.toldOfDraining);
    if (isLow || isHoarding || hasNews || isSilent) void this.sync(Math.max(want, 0), now);
  }

  private endOverdue(now: number): void {
    if (now < this.settings.endBy) return;
    this.draining = true;
    for (const subtask of this.running) {
      const message = `${nameOf(subtask.id)} reached the time limit of its function. Let it yield, or give the job a pool.`;
      this.stop(subtask, { error: { code: 'Timeout', message } });
    }
  }

  private async sync(want: number, now: number): Promise<void> {
    this.syncing = true;
    this.syncedAt = now;
    this.pace.restart();
    const { draining } = this;
    this.toldOfDraining = draining;
    try {
      const grant = await this.scope.host.sync({
        pages: this.journal.take(),
        want,
        inFlight: this.inFlight(),
        draining,
      });
      this.syncing = false;
      this.syncTook = this.now() - now;
      this.accept(grant);
    } catch (error) {
      this.draining = true;
      this.done?.reject(error);
    }
  }

  /** Those that have run longest. */
  private inFlight(): InFlight[] {
    return [...this.running]
      .slice(0, IN_FLIGHT_SHOWN)
      .map(({ id, startedAt, lastLine }) => ({ id, startedAt: Math.floor(startedAt), lastLine }));
  }
}

/** Works until there is nothing to start, and returns what it has not reported yet. */
export async function work(scope: EntryScope<WorkerHost>, { call, settings, grant }: Input): Promise<Report> {
  const turn = new Work(scope, call, settings);
  scope.thread?.divert({ write: (text) => turn.log(text), uncaught: (error) => turn.uncaught(error) });
  const probes: Probes = { stack: () => turn.describe(), giveUp: () => turn.sayLastWords(true) };
  Object.assign(globalThis, { [Symbol.for(PROBES)]: probes });
  const onExit = (): void => void turn.sayLastWords(false);
  if (scope.thread) process.once('exit', onExit);
  try {
    return await turn.run(grant);
  } finally {
    process.off('exit', onExit);
    Reflect.deleteProperty(globalThis, Symbol.for(PROBES));
    // Following contexts slows every promise, which the thread's next job should not pay for.
    current.disable();
  }
}
