import { expect, test } from 'vitest';
import { previewCron } from '../../lib/api/operations/index.js';
import { openEngine } from '../support/engine.js';
import { sharedRows } from './shared.js';

test('every cron case gets the answer that Quartz gave', async () => {
  const { call } = openEngine();
  const rows = sharedRows('quartz.jsonl');
  const wrong = [];
  for (const row of rows) {
    const answer = await call(previewCron, { expression: row.expr, timezone: row.tz, after: row.after, count: 5 }).then(
      ({ next }) => next.map((time) => time.replace('.000', '')),
      (error) => (error.kind === 'invalid' ? 'invalid' : error.message),
    );
    if (String(answer) !== String(row.invalid ? 'invalid' : row.next)) wrong.push({ ...row, answer });
  }
  console.log(`${rows.length - wrong.length} of ${rows.length} Quartz cases match`);
  expect(rows).toHaveLength(3154);
  expect(wrong.slice(0, 10)).toEqual([]);
});
