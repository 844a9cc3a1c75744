import type { Dice } from './dice.js';

/** Each fault, with its greatest chance at each occasion. A seed turns on some of them, each at a rate of its own. */
const FAULTS = {
  diesBeforeWrite: 0.03,
  diesAfterWrite: 0.03,
  diesAtWork: 0.1,
  freezesAtCall: 0.01,
  freezesAtWork: 0.1,
  threadCrashes: 0.1,
  throttled: 0.03,
  outage: 0.004,
  slowCall: 0.05,
  answerLost: 0.05,
  writeResent: 0.05,
  writeLandsLate: 0.02,
  tornRead: 0.3,
  shortPage: 0.3,
  indexLags: 0.5,
  invocationRefused: 0.1,
  invocationLate: 0.1,
  invocationDoubled: 0.15,
  executionFails: 0.02,
  executionStopped: 0.01,
  messageLost: 0.3,
  messageDoubled: 0.4,
  messageLate: 0.3,
  releaseLost: 0.004,
  workerPreempted: 0.2,
} as const;

export type Fault = keyof typeof FAULTS;

export const FAULT_NAMES = Object.keys(FAULTS) as Fault[];

/** An error that the simulation made up. Any other that Millrace reports is a bug. */
export class Injected extends Error {
  override readonly name = 'Injected';
}

export class Weather {
  /** Faults stop in the end, so that every run can be held to ending. */
  stormy = false;
  private readonly rates = {} as Record<Fault, number>;

  constructor(
    private readonly dice: Dice,
    private readonly onFault: (fault: Fault) => void,
  ) {
    const share = dice.pick([0.15, 0.4, 0.8]);
    for (const fault of FAULT_NAMES) this.rates[fault] = dice.chance(share) ? FAULTS[fault] * dice.next() : 0;
  }

  strikes(fault: Fault): boolean {
    if (!this.stormy || !this.dice.chance(this.rates[fault])) return false;
    this.onFault(fault);
    return true;
  }
}
