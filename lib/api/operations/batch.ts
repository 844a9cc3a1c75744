import pMap from 'p-map';
import * as z from 'zod';
import { Refusal } from '../../model/errors.js';
import { performOnce } from '../idempotency.js';
import { API_LIMITS } from '../limits.js';
import { operation } from '../operation.js';
import { INTERNAL_ERROR, problemOf } from '../problem.js';
import { problemView } from '../protocol.js';
import { type RunSummary, runSummary } from '../views/run.js';
import { launchRun } from './launches.js';

/** Launches that are under way together share a commit locally. */
const LAUNCHES_AT_ONCE = 100;

export const launchRuns = operation({
  summary: 'Launch many runs. Each succeeds or is refused by itself, and the answers are in the same order',
  method: 'post',
  path: '/runs/batch',
  role: 'operator',
  input: z.strictObject({ runs: z.array(launchRun.input).min(1).max(API_LIMITS.runsPerBatch) }),
  output: z.object({
    launched: z.int(),
    items: z.array(z.object({ run: runSummary.nullable(), error: problemView.nullable() })),
  }),
  repeats: 'own',
  audit: false,
  async handle(services, { runs }, { once, ...actor }) {
    const launchOne = async (input: unknown, position: number) => {
      try {
        const run = await performOnce(services, launchRun, input, actor, once && `${once.key}/${position}`);
        return { run: run as RunSummary, error: null };
      } catch (error) {
        if (error instanceof Refusal) return { run: null, error: problemOf(error) };
        services.report(error);
        return { run: null, error: INTERNAL_ERROR };
      }
    };
    const items = await pMap(runs, launchOne, { concurrency: LAUNCHES_AT_ONCE });
    return { launched: items.filter(({ run }) => run).length, items };
  },
});
