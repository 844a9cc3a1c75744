import { AsyncLocalStorage } from 'node:async_hooks';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';

export const START = Date.parse('2027-01-04T02:00:20Z');

const MOST_EVENTS = 200_000;

/** A process, or a thread of one. Nothing of a dead actor runs again, and a frozen one's events wait for its thaw. */
export class Actor {
  dead = false;
  frozenUntil = 0;

  constructor(
    readonly name: string,
    readonly parent?: Actor,
  ) {}
}

export interface Event {
  at: number;
  order: number;
  actor: Actor;
  run: (() => void) | undefined;
}

const isBefore = (a: Event, b: Event): boolean => a.at < b.at || (a.at === b.at && a.order < b.order);

/** Virtual time. One event runs at a time, with every promise that it settles, so the seed alone decides the order. */
export class Timeline {
  now = START;
  events = 0;
  /** AWS itself, which neither dies nor freezes. */
  readonly cloud = new Actor('cloud');
  current = this.cloud;
  stopped = false;
  private readonly heap: Event[] = [];
  private order = 0;

  after(actor: Actor, ms: number, run: () => void): Event {
    return this.push({ at: this.now + Math.max(ms, 0), order: 0, actor, run });
  }

  /** For code of the actor that is running. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(this.current, ms, resolve));
  }

  /** Runs events until there are none, or until one sets `stopped`. */
  play(onThrow: (error: unknown) => void): Promise<void> {
    return new Promise((resolve) => {
      // A tick that is asked for from a microtask comes only when there are no more microtasks.
      const afterPromises = (): void => process.nextTick(step);
      const settled = Promise.resolve();
      const step = (): void => {
        const event = this.stopped ? undefined : this.take();
        if (!event) {
          resolve();
          return;
        }
        this.now = event.at;
        this.current = event.actor;
        this.events++;
        try {
          if (this.events > MOST_EVENTS) throw new Error('Something goes round for ever');
          event.run?.();
        } catch (error) {
          onThrow(error);
        }
        settled.then(afterPromises);
      };
      settled.then(afterPromises);
    });
  }

  private take(): Event | undefined {
    for (let event = this.pop(); event; event = this.pop()) {
      const host = event.actor.parent ?? event.actor;
      if (!event.run || event.actor.dead || host.dead) continue;
      if (host.frozenUntil <= event.at) return event;
      event.at = host.frozenUntil;
      this.push(event);
    }
    return undefined;
  }

  private push(event: Event): Event {
    const { heap } = this;
    event.order = this.order++;
    let at = heap.length;
    for (; at > 0 && isBefore(event, heap[(at - 1) >> 1]); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = event;
    return event;
  }

  private pop(): Event | undefined {
    const { heap } = this;
    const first = heap[0];
    const last = heap.pop();
    if (!last || last === first) return first;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++;
      if (!isBefore(heap[child], last)) break;
      heap[at] = heap[child];
      at = child;
    }
    heap[at] = last;
    return first;
  }
}

/**
 * Code in a job's thread keeps real time, not the clock port's. This puts all of the process on the timeline that
 * `active` gives, for good, which is why the simulation has a process of its own.
 */
export function takeOverTime(active: () => Timeline): void {
  const start = (run: () => void, ms = 0): Event => active().after(active().current, Math.max(ms, 1), run);
  const clear = (timer?: Pick<Event, 'run'>): void => {
    if (timer) timer.run = undefined;
  };
  const setInterval = (run: () => void, ms: number): Pick<Event, 'run'> => {
    const interval: Pick<Event, 'run'> = { run };
    const tick = (): void => {
      if (interval.run) start(tick, ms);
      interval.run?.();
    };
    start(tick, ms);
    return interval;
  };
  const clears = { clearTimeout: clear, clearInterval: clear, clearImmediate: clear };
  Object.assign(globalThis, { setTimeout: start, setImmediate: start, setInterval, ...clears });
  Object.assign(timers, { setTimeout: (ms) => active().sleep(ms), setImmediate: () => active().sleep(0) });
  syncBuiltinESMExports();
  Date.now = () => active().now;
  performance.now = () => active().now - START;
  // It only routes `console` output to a subtask, and would slow every promise of the process.
  AsyncLocalStorage.prototype.run = (_store, run, ...args) => run(...args);
}
