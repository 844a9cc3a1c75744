import fc from 'fast-check';
import { expect, test } from 'vitest';
import { previewCron } from '../../lib/api/operations/index.js';
import { Refusal } from '../../lib/model/errors.js';
import { openEngine } from '../support/engine.js';

const AFTER = '2027-01-01T00:00:00.000Z';
const SOUND = [
  '0 0 2 ? * *',
  '0 23/30 5 L-2 * ?',
  '5 4 * * sun',
  '0 0 0 29 2 ? 2028-2033',
  '*/7 1-3 2 ? JAN 6#3',
  '0 0 2 15W * ?',
];

const piece = fc.oneof(
  fc.constantFrom(
    ...'*?/-,#LW \t\u00a0–',
    '0',
    '7',
    '31',
    '60',
    '1e3',
    '-1',
    '0x1',
    '9'.repeat(30),
    'FRI',
    'feb',
    '@daily',
    '__proto__',
  ),
  fc.string({ maxLength: 2, unit: 'binary' }),
);
const mangled = fc
  .tuple(fc.constantFrom(...SOUND), fc.array(fc.tuple(fc.nat(25), fc.nat(2), piece), { minLength: 1, maxLength: 3 }))
  .map(([cron, edits]) => edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), cron));

test('a mangled cron expression is refused with a reason, or gives rising times and a description', async () => {
  const { call } = openEngine();
  const seen = { taken: 0, refused: 0 };
  const property = fc.asyncProperty(mangled, async (expression) => {
    const preview = await call(previewCron, { expression, after: AFTER, count: 3, timezone: 'Europe/Berlin' }).catch(
      (error) => {
        expect(error).toBeInstanceOf(Refusal);
        expect(error.message).not.toMatch(/undefined|NaN/);
      },
    );
    seen[preview ? 'taken' : 'refused']++;
    if (!preview) return;
    expect([...new Set([AFTER, ...preview.next])].sort()).toEqual([AFTER, ...preview.next]);
    expect(preview.description).toMatch(/^(?!.*(undefined|NaN))./);
  });
  await fc.assert(property, { seed: 10, numRuns: Number(process.env.FUZZ_RUNS ?? 3000) });
  expect(Math.min(seen.taken, seen.refused)).toBeGreaterThan(100);
});
