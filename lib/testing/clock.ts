import { setImmediate } from 'node:timers/promises';
import { DURATION_HINT, type Duration, parseDuration } from '../model/duration.js';
import type { Cancel, Clock } from '../ports/clock.js';

/** Leases are still renewed in time. */
export const POLL_SLACK_MS = 5000;

interface Timer {
  at: number;
  isPoll: boolean;
  callback(): void;
}

/** A clock that stands still until it is moved. */
export class ManualClock implements Clock {
  private time: number;
  private readonly timers = new Set<Timer>();

  /**
   * `settle` resolves once the work that a timer set off is done. `pollSlack` is how late a poll may fire on a long
   * move, so that a day is not a million polls.
   */
  constructor(
    start: Date | string | number = Date.now(),
    private readonly settle: () => Promise<unknown> = () => setImmediate(),
    private readonly pollSlack: () => number = () => POLL_SLACK_MS,
  ) {
    this.time = instantOf(start);
  }

  now(): number {
    return this.time;
  }

  after(ms: number, callback: () => void, purpose?: 'poll'): Cancel {
    const at = this.time + Math.max(ms, 0);
    const timer = { at, isPoll: purpose === 'poll', callback };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  /** Lets time pass. Each timer on the way fires at its own time, and its work is done before the clock goes on. */
  async advance(duration: Duration): Promise<void> {
    await this.advanceTo(this.time + lengthOf(duration));
  }

  async advanceTo(time: Date | string | number): Promise<void> {
    const end = instantOf(time);
    if (end < this.time) throw new RangeError(`The clock cannot go back from ${new Date(this.time).toISOString()}.`);
    await this.settle();
    while (this.time < end || [...this.timers].some(({ at }) => at <= end)) await this.step(end);
  }

  /** Moves to the next timer, or to `latest` if that comes first. */
  step(latest: number): Promise<void> {
    const slack = this.pollSlack();
    return this.moveTo(
      [...this.timers].reduce((first, { at, isPoll }) => Math.min(first, isPoll ? at + slack : at), latest),
    );
  }

  /** Moves in one leap, as when a machine wakes from sleep: leases lapse, and all that is due fires late. */
  jump(duration: Duration): Promise<void> {
    return this.moveTo(this.time + lengthOf(duration));
  }

  private async moveTo(time: number): Promise<void> {
    this.time = Math.max(this.time, time);
    const due = [...this.timers].filter(({ at }) => at <= this.time).sort((a, b) => a.at - b.at);
    for (const timer of due) if (this.timers.delete(timer)) timer.callback();
    await this.settle();
  }
}

function instantOf(time: Date | string | number): number {
  const instant = new Date(time).getTime();
  if (Number.isNaN(instant))
    throw new RangeError(`${JSON.stringify(time)} is not a time, such as "2027-01-04T02:00:00Z".`);
  return instant;
}

export function lengthOf(duration: Duration): number {
  const ms = parseDuration(duration);
  if (ms === undefined) throw new RangeError(`The clock cannot move by ${JSON.stringify(duration)}; ${DURATION_HINT}.`);
  return ms;
}
