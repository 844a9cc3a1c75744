import { onTestFinished } from 'vitest';
import { testFlow } from '../../lib/testing/index.js';

export const NOW = '2027-01-04T02:00:00.000Z';

/** A flow under `millrace/testing`, closed with the test. */
export function tested(subject, options = {}) {
  const bench = testFlow(subject, { now: NOW, ...options });
  onTestFinished(() => bench.close());
  return bench;
}
