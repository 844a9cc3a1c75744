import type { RunRecord } from '../model/records.js';
import type { Services } from '../runtime/services.js';
import { getRun } from '../store/runs.js';

/** How often to look for an end that another process writes. */
const POLL_MS = 250;

/** Resolves with the run once it has ended, or as it stands after `withinMs`. */
export async function awaitEnd(
  { store, clock, changes }: Services,
  id: string,
  withinMs = Number.POSITIVE_INFINITY,
): Promise<RunRecord> {
  const giveUpAt = clock.now() + withinMs;
  for (;;) {
    let wake = (): void => {};
    const woken = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const cancels = [changes.listen(id, wake), clock.after(Math.min(POLL_MS, giveUpAt - clock.now()), wake)];
    try {
      const { data: run } = await getRun(store, id);
      if (run.ended || clock.now() >= giveUpAt) return run;
      await woken;
    } finally {
      for (const cancel of cancels) cancel();
    }
  }
}
