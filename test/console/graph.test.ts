import { expect, test } from 'vitest';
import { layOut } from '../../lib/console/graph/layout.js';
import { criticalPath } from '../../lib/console/run/critical-path.js';
import { layeredFlow } from '../support/graphs.js';

test.each([12, 500])('%i jobs are drawn apart, each to the right of its parents', (size) => {
  const { jobs } = layeredFlow(size, 4, 1);
  const { boxes } = layOut(jobs);
  const box = new Map(boxes.map((one) => [one.name, one]));
  expect(box.size).toBe(size);
  expect(
    jobs.filter(({ name, after }) =>
      after.some((parent) => box.get(parent).x + box.get(parent).width >= box.get(name).x),
    ),
  ).toEqual([]);
  const overlap = (a, b) => a !== b && Math.abs(a.x - b.x) < a.width && Math.abs(a.y - b.y) < a.height;
  expect(boxes.filter((a) => boxes.some((b) => overlap(a, b)))).toEqual([]);
});

test('the critical path follows the last parent, past a skipped job and into an embedded flow', () => {
  const job = (after: string[], end?: number, within = null) => {
    const endedAt = end === undefined ? null : new Date(end).toISOString();
    return { after, within, startedAt: endedAt, endedAt, carriedFrom: null };
  };
  const path = criticalPath({
    slow: job([], 50),
    quick: job([], 10),
    skipped: job(['slow']),
    inner: job(['skipped', 'quick'], 90),
    'inner:short': job([], 60, 'inner'),
    'inner:long': job([], 89, 'inner'),
    aside: job(['quick'], 70),
  });
  expect(Object.fromEntries(path)).toStrictEqual({ slow: undefined, inner: 'slow', 'inner:long': undefined });
});
