import type { StateHost } from '../../sandbox/entries/context.js';
import type { Attempt } from '../attempt.js';
import type { Kind } from './kind.js';

/** Lets the job's code save `ctx.state` into its record. */
export function stateHost(attempt: Attempt): StateHost {
  return {
    async saveState(text, isLast) {
      if (isLast) attempt.supervisor.codeReturned();
      const [state] = await Promise.all([attempt.save(text), attempt.keepFiles()]);
      await attempt.tenure.update((record) => ({ record: { ...record, state } }));
    },
  };
}

export const job: Kind = {
  async start(attempt) {
    const output = await attempt.finish(attempt.enter('run', {}, stateHost(attempt)));
    return { status: 'SUCCEEDED', output: await attempt.save(output) };
  },
  mayRepeat: () => false,
};
