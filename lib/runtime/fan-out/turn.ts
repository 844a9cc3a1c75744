import { setTimeout as delay } from 'node:timers/promises';
import { type Failure, failureOf, IN_DOUBT, JobError, messageOf } from '../../model/errors.js';
import type { JobRecord } from '../../model/records.js';
import type { SpecOf } from '../../model/spec.js';
import { type Sealed, sealedOf, type WorkerRecord } from '../../model/subtasks/records.js';
import { type Cancel, repeat } from '../../ports/clock.js';
import type { Item } from '../../ports/store.js';
import {
  type Grant,
  HEARTBEAT_MS,
  type LastWords,
  type Probes,
  type Report,
  type WorkerHost,
  type WorkSettings,
} from '../../sandbox/fan-out/protocol.js';
import { jobKey } from '../../store/jobs.js';
import { type StackRecord, stackKey } from '../../store/subtasks.js';
import type { Attempt } from '../attempt.js';
import { partitionSkips } from '../chunks/records.js';
import type { Services } from '../services.js';
import { Claims } from './claims.js';
import { Dispatcher } from './dispatch.js';
import { specOf } from './list.js';
import { type Loss, reportLoss } from './losses.js';
import { SliceReader } from './slices.js';

const WATCH_MS = 1000;

/** A retry that is further off is waited for by the machine, at no cost. */
const LONGEST_SLEEP_MS = 20_000;

/** How long and how often an idle worker looks for subtasks that a slowed one hands back. */
const OFFERS = { withinMs: 1000, firstPollMs: 2, slowestPollMs: 40 };

/** The supervisor stops a worker a grace and five seconds before its function's limit. */
const SUPERVISOR_MARGIN_MS = 5000;

/** Time kept back from that, beyond another grace, so that the thread can stop its subtasks itself. */
const END_MARGIN_MS = 3000;

/** Code that takes every thread down must fail the job, and not leave the whole list in doubt slice by slice. */
const MOST_CRASHES_IN_A_ROW = 8;

async function probe(tag: string, name: keyof Probes): Promise<string | undefined> {
  return (await import('../../sandbox/fan-out/probe.js')).probe(tag, name);
}

export interface TurnEnd {
  /** Its share is not done: it needs another turn, at once or as `resume` says. */
  again: boolean;
  resume?: WorkerRecord['resume'];
}

/** One worker's work under one lease: it settles what its last turn left, then claims and runs slices. */
export class Turn {
  /** Its thread was stopped for blocking past the subtask timeout, which is no failure of the job. */
  wasBlocked = false;
  private readonly services: Services;
  private readonly spec: SpecOf<'fanOut'>;
  private readonly sealed: Sealed;
  private readonly dispatcher: Dispatcher;
  private readonly claims: Claims;
  private readonly slices: SliceReader;
  /** From here on it starts nothing, which leaves each subtask half of the function's time. */
  private readonly yieldAt: number;
  private readonly endBy: number;
  private revision: number;
  private isDraining = false;
  private saving = 0;
  private crashes = 0;
  private syncing: Promise<unknown> | undefined;
  private storeFault: unknown;
  private cancelWatchdog: Cancel | undefined;

  constructor(
    private readonly attempt: Attempt<WorkerRecord>,
    private readonly worker: number,
  ) {
    const { services } = attempt.pass;
    this.services = services;
    this.spec = specOf(attempt.node);
    this.sealed = sealedOf(attempt.job) as Sealed;
    this.revision = this.sealed.revision;
    this.dispatcher = new Dispatcher(services.store, this.sealed, worker, this.spec);
    const retryDelay = this.spec.subtaskRetryDelay ?? 0;
    this.claims = new Claims(services, this.sealed, attempt.tenure, this.dispatcher, { worker, retryDelay });
    this.slices = new SliceReader(services, this.sealed);
    const now = services.clock.now();
    const { graceMs } = attempt.supervisor;
    const left = (attempt.plan.invocation.deadline ?? Number.POSITIVE_INFINITY) - graceMs - SUPERVISOR_MARGIN_MS - now;
    this.endBy = now + Math.max(left - graceMs - END_MARGIN_MS, left * 0.75);
    this.yieldAt = (now + this.endBy) / 2;
  }

  /** Settles the claims that the worker's record still holds. */
  async settle(loss: Loss, concerns = (_page: number, _offset: number): boolean => true): Promise<void> {
    if (this.attempt.tenure.record.pages.length === 0) return;
    const { services, sealed, spec, worker } = this;
    const held = (await this.claims.held()).map(({ page, offsets }) => ({
      page,
      offsets: offsets.filter((offset) => concerns(page.page, offset)),
    }));
    const pages = await Promise.all(held.map((page) => reportLoss(services, { sealed, spec, worker }, page, loss)));
    await this.claims.commit({ pages, want: 0, inFlight: [] });
  }

  /** It throws only for a fault of the machinery. A `Failure` fails the job. */
  async run(): Promise<TurnEnd | Failure> {
    const { clock, report } = this.services;
    const cancel = repeat(clock, WATCH_MS, () => this.watch(), report);
    try {
      return await this.loop();
    } finally {
      cancel();
      this.cancelWatchdog?.();
    }
  }

  private get mustEnd(): boolean {
    const { supervisor } = this.attempt;
    const isTold = supervisor.reason !== undefined || supervisor.windingDown || supervisor.mustYield;
    return isTold || this.services.clock.now() >= this.yieldAt;
  }

  private async loop(): Promise<TurnEnd | Failure> {
    const { clock } = this.services;
    const { dispatcher, spec } = this;
    let pages: Report['pages'] = [];
    for (let idleFor = 0; ; ) {
      const grant = await this.sync({ pages, want: spec.rateLimit ? 1 : spec.concurrency, inFlight: [] });
      pages = [];
      if (grant.slice) {
        const result = await this.work(grant);
        if ('code' in result) return result;
        ({ pages } = result);
        idleFor = 0;
      } else if (this.mustEnd) return { again: true };
      else if (dispatcher.mayBeOffered && idleFor < OFFERS.withinMs) {
        // It paces itself against other workers' threads, which keep real time.
        const pause = Math.min(Math.max(idleFor, OFFERS.firstPollMs), OFFERS.slowestPollMs);
        idleFor += pause;
        await delay(pause);
      } else if (dispatcher.nextDue - clock.now() <= LONGEST_SLEEP_MS)
        await this.sleep(dispatcher.nextDue - clock.now());
      else if (!Number.isFinite(dispatcher.nextDue)) return { again: false };
      else return { again: true, resume: { at: dispatcher.nextDue, revision: this.revision } };
    }
  }

  /** Ends early on a kill, and often enough to notice an operator's change. */
  private sleep(ms: number): Promise<void> {
    const { signal } = this.attempt.supervisor;
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel();
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const cancel = this.services.clock.after(Math.min(ms, WATCH_MS), wake);
      signal.addEventListener('abort', wake);
    });
  }

  private async work(grant: Grant): Promise<Pick<Report, 'pages'> | Failure> {
    const { supervisor } = this.attempt;
    // They count only once the thread has ended, so that no retry runs beside the code that it replaces.
    const last: { words?: LastWords } = {};
    const host: WorkerHost = {
      async lastWords(words) {
        last.words ??= words;
      },
      sync: (report) => {
        this.cancelWatchdog?.();
        // A subtask whose state is still being saved may have done its work, so it must not be taken for cancelled.
        this.isDraining = report.draining === true && this.saving === 0;
        if (report.pages.some(({ events }) => events)) this.crashes = 0;
        const grant = this.sync(report);
        this.syncing = grant.then(
          () => this.heard(),
          (error) => {
            this.storeFault = error;
          },
        );
        return grant;
      },
      saveSubtaskState: async (page, id, text, batch) => {
        this.saving++;
        try {
          await this.attempt.keepFiles();
          await this.claims.saveState(page, id, text, await partitionSkips(this.attempt, id, batch));
        } catch (error) {
          // As a plain failure it would be tried again, although its work may be done.
          const message = `Its state could not be stored, so it may or may not have run. ${messageOf(error)}`;
          const mayRepeat = this.spec.failover || this.spec.chunks;
          throw mayRepeat ? error : new JobError(IN_DOUBT, message, { permanent: true });
        } finally {
          this.saving--;
        }
      },
    };
    this.isDraining = false;
    this.heard();
    try {
      const report = await this.attempt.enter('work', { settings: this.settings(), grant }, host);
      this.crashes = 0;
      return { pages: [...(last.words?.pages ?? []), ...report.pages] };
    } catch (error) {
      await this.syncing;
      if (this.storeFault) throw this.storeFault;
      const failure = this.attempt.masker.maskFailure(failureOf(error));
      if (last.words) await this.heed(last.words);
      // A call that never reached a thread is refused with the signal's own reason.
      if (error === supervisor.signal.reason) await this.settle({ fate: 'unstarted' });
      else if (supervisor.reason?.why === 'preempted') await this.settle({ fate: 'lost', cause: 'it had to leave' });
      else if (supervisor.reason && this.isDraining && !this.wasBlocked) await this.settle({ fate: 'cancelled' });
      else {
        const blocked = this.wasBlocked
          ? 'a subtask blocked its thread past subtaskTimeout'
          : 'it was stopped by force';
        await this.settle({ fate: 'lost', cause: supervisor.reason ? blocked : failure.message });
      }
      return !supervisor.reason && ++this.crashes >= MOST_CRASHES_IN_A_ROW ? failure : { pages: [] };
    } finally {
      this.cancelWatchdog?.();
    }
  }

  /** Records what a thread said as it was ended, and hands back what it had not begun. */
  private async heed({ pages, running }: LastWords): Promise<void> {
    await this.attempt.keepFiles();
    await this.claims.commit({ pages, want: 0, inFlight: [] });
    await this.settle(
      { fate: 'unstarted' },
      (page, offset) => !running.some((place) => place.page === page && place.offset === offset),
    );
  }

  /** A thread that is blocked cannot time its own subtasks. */
  private heard(): void {
    const { subtaskTimeout } = this.spec;
    if (subtaskTimeout === undefined) return;
    const { supervisor } = this.attempt;
    this.cancelWatchdog?.();
    const timer = setTimeout(
      async () => {
        await probe(this.attempt.tenure.id, 'giveUp').catch(this.services.report);
        this.wasBlocked = supervisor.reason === undefined;
        supervisor.stop({ why: 'timeout', error: { code: 'Timeout', message: 'A subtask blocked its thread.' } });
      },
      Math.min(subtaskTimeout + supervisor.graceMs + 3 * HEARTBEAT_MS, 2 ** 31 - 1),
    );
    this.cancelWatchdog = () => clearTimeout(timer);
  }

  private get rate(): WorkSettings['rate'] {
    const { rateLimit } = this.spec;
    if (!rateLimit) return undefined;
    return { interval: (1000 * this.sealed.workers) / rateLimit, phase: (1000 * this.worker) / rateLimit };
  }

  private settings(): WorkSettings {
    const { spec, attempt } = this;
    const { graceMs } = attempt.supervisor;
    return {
      worker: this.worker,
      concurrency: spec.concurrency,
      retries: spec.subtaskRetries ?? 0,
      failover: spec.failover,
      timeout: spec.subtaskTimeout,
      graceMs,
      rate: this.rate,
      now: this.services.clock.now(),
      endBy: this.endBy,
    };
  }

  private async sync(report: Report): Promise<Grant> {
    if (report.pages.length > 0) await this.attempt.keepFiles();
    const { dispatcher, mustEnd } = this;
    const { claimed, stop } = await this.claims.commit(mustEnd ? { ...report, want: 0 } : report);
    const slice = claimed && (await this.slices.read(claimed.page, claimed.offsets));
    const retryIn = Math.max(0, Math.min(HEARTBEAT_MS, dispatcher.nextDue - this.services.clock.now()));
    const mayHaveMore = (slice || report.want === 0) && dispatcher.mayHaveMore;
    const askAgainIn = mayHaveMore ? 0 : dispatcher.mayBeOffered ? OFFERS.slowestPollMs : retryIn;
    return { slice, stop, drain: mustEnd, askAgainIn };
  }

  /** Looks for an operator's changes to the ledger, and for a request for the thread's stack. */
  private async watch(): Promise<void> {
    const { store } = this.services;
    const { pass, node, tenure } = this.attempt;
    const key = stackKey(this.sealed, this.worker);
    const [job, request] = (await store.getMany([jobKey(pass.run.id, node.index), key])) as [
      Item<JobRecord> | undefined,
      Item<StackRecord> | undefined,
    ];
    const revision = sealedOf(job?.data)?.revision ?? this.revision;
    if (revision !== this.revision) this.dispatcher.forget();
    this.revision = revision;
    if (!request || request.data.stack !== undefined) return;
    const stack =
      (await probe(tenure.id, 'stack')) ??
      'Its thread did not answer: it has no subtask in hand, or is blocked in a system call such as execSync.';
    await store.write([{ put: key, data: { stack }, expect: request.version }]);
  }
}
