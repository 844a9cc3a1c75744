export type Cancel = () => void;

export interface Clock {
  now(): number;
  /** A poll may be put off for a few seconds by a clock that skips ahead. */
  after(ms: number, callback: () => void, purpose?: 'poll'): Cancel;
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  after(ms, callback) {
    let timer: NodeJS.Timeout;
    const wait = (left: number): void => {
      timer = setTimeout(
        left > LONGEST_TIMER ? () => wait(left - LONGEST_TIMER) : callback,
        Math.min(left, LONGEST_TIMER),
      );
    };
    wait(Math.max(ms, 0));
    return () => clearTimeout(timer);
  },
};

export function sleep(clock: Clock, ms: number): Promise<void> {
  return new Promise((resolve) => clock.after(ms, resolve));
}

/** Runs `task` again and again, `ms` after each round has ended. */
export function repeat(
  clock: Clock,
  ms: number,
  task: () => Promise<unknown>,
  onError: (error: unknown) => void,
): Cancel {
  let stopped = false;
  const round = async (): Promise<void> => {
    await task().catch(onError);
    if (!stopped) cancel = clock.after(ms, round, 'poll');
  };
  let cancel = clock.after(ms, round, 'poll');
  return () => {
    stopped = true;
    cancel();
  };
}
