import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate, setTimeout } from 'node:timers/promises';

/** How long, in real time, the clock waits for a job's code before it takes the job to be a slow one. */
const PATIENCE_MS = 1000;

/** A turn of the event loop can end with a commit whose waiters have yet to call again. */
const QUIET_TURNS = 3;

interface Work {
  signal: AbortSignal | undefined;
  since: number;
  sleeps: number;
}

/** Knows whether the engine and the jobs' code have done all that they can without the clock. */
export class Activity {
  private readonly current = new AsyncLocalStorage<Work>();
  private readonly works = new Set<Work>();
  private pending = 0;
  private events = 0;

  get hasJobs(): boolean {
    return this.works.size > 0;
  }

  /** Whether some job's code is waiting for anything but the clock, and has not been told to stop. */
  get isWorking(): boolean {
    return [...this.works].some(({ sleeps, signal }) => sleeps === 0 && !signal?.aborted);
  }

  /** The port, with its calls counted. */
  watch<Port extends object>(port: Port): Port {
    return new Proxy(port, {
      get: (target, name) => {
        const member = Reflect.get(target, name);
        if (typeof member !== 'function') return member;
        return (...args: unknown[]) => {
          const result = member.apply(target, args);
          if (!(result instanceof Promise)) return result;
          this.pending++;
          return result.finally(() => {
            this.pending--;
            this.events++;
          });
        };
      },
    });
  }

  /** Runs a job's code or command. */
  async job<T>(signal: AbortSignal | undefined, run: () => Promise<T>): Promise<T> {
    const work = { signal, since: performance.now(), sleeps: 0 };
    const renew = (): void => this.stir(work);
    signal?.addEventListener('abort', renew);
    this.works.add(work);
    try {
      return await this.current.run(work, run);
    } finally {
      signal?.removeEventListener('abort', renew);
      this.works.delete(work);
      this.events++;
    }
  }

  /** Counts the calling job as waiting for the clock. `wait` is given the job's signal. */
  async asleep(wait: (signal: AbortSignal | undefined) => Promise<void>): Promise<void> {
    const work = this.current.getStore() ?? { signal: undefined, since: 0, sleeps: 0 };
    work.sleeps++;
    try {
      await wait(work.signal);
    } finally {
      work.sleeps--;
      this.stir(work);
    }
  }

  /** After a crash, the jobs that were running are nobody's. */
  forgetJobs(): void {
    this.works.clear();
  }

  async settle(): Promise<void> {
    for (let turns = 0; turns < QUIET_TURNS; turns++) {
      const before = this.events;
      const awaitsJob = [...this.works].some(
        ({ sleeps, since }) => sleeps === 0 && performance.now() - since < PATIENCE_MS,
      );
      await (awaitsJob ? setTimeout(1) : setImmediate());
      if (awaitsJob || this.pending > 0 || this.events !== before) turns = -1;
    }
  }

  private stir(work: Work): void {
    work.since = performance.now();
    this.events++;
  }
}
