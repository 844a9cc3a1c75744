import { PAGE_SUBTASKS } from '../../model/subtasks/limits.js';
import type { WorkSettings } from './protocol.js';

/** A worker claims what it can start in this long. With the report's own time, a crash puts under 0.5 s in doubt. */
export const SLICE_MS = 350;

/** A few quick subtasks are no proof that thousands will be. */
const GROWTH = 32;

/** Timers are late, so a rate limit lets a worker make up for this much. */
const CATCH_UP_MS = 10;

/** Works out how much a worker should claim, and when the rate limit lets it start the next subtask. */
export class Pace {
  private ended = 0;
  private recent = { count: 0, ms: 0 };
  private usualMs = Number.POSITIVE_INFINITY;
  private nextStart = 0;

  constructor(private readonly settings: WorkSettings) {
    this.nextStart = this.slotFrom(settings.now);
  }

  record(ms: number): void {
    this.ended++;
    this.recent.count++;
    this.recent.ms += ms;
  }

  /** Starts a new measure, so that a change of pace shows at once. */
  restart(): void {
    this.usualMs = this.meanMs();
    this.recent = { count: 0, ms: 0 };
  }

  /** How many subtasks should be claimed and waiting. `age` is the mean of those in flight. */
  reserve(now: number, inFlight: number, age: number): number {
    const { concurrency, rate } = this.settings;
    const rounds = Math.floor(SLICE_MS / Math.max(this.meanMs(), age, 0.001));
    const byPace = Math.min(rounds * concurrency, GROWTH * this.ended, 2 * PAGE_SUBTASKS) + concurrency - inFlight;
    if (!rate) return byPace;
    // An idle worker keeps one, to wait for its slot with.
    const byRate = Math.max(inFlight === 0 ? 1 : 0, Math.ceil((SLICE_MS - this.waitAt(now)) / rate.interval));
    return Math.min(byPace, byRate);
  }

  /** How long until a subtask may start. */
  waitAt(now: number): number {
    if (!this.settings.rate) return 0;
    this.nextStart = Math.max(this.nextStart, this.slotFrom(now - CATCH_UP_MS));
    return Math.max(0, this.nextStart - now);
  }

  started(): void {
    this.nextStart += this.settings.rate?.interval ?? 0;
  }

  private meanMs(): number {
    return this.recent.count > 0 ? this.recent.ms / this.recent.count : this.usualMs;
  }

  /** Slots lie on the clock, not on the turn, so neither a new turn nor another worker can crowd them. */
  private slotFrom(time: number): number {
    const { rate } = this.settings;
    return rate ? Math.ceil((time - rate.phase) / rate.interval) * rate.interval + rate.phase : 0;
  }
}
