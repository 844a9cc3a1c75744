import { testFlow } from 'millrace/testing';
import { expect, onTestFinished, test } from 'vitest';
import { bill, billing, price } from './flows.js';

const params = { date: '2027-01-04' };

test('every customer is billed, and only once for a date', async () => {
  const night = testFlow(billing);
  onTestFinished(() => night.close());
  night.stub(price, () => ({ cents: 100 }));

  expect((await night.run({ params })).output(bill)).toEqual({ cents: 300 });
  await expect(night.run({ params })).rejects.toThrow('already complete');
});

test('nobody is billed without a price, and a restart goes on from there', async () => {
  const night = testFlow(billing);
  onTestFinished(() => night.close());
  night.stub(price, () => Promise.reject(new Error('The price list is down')));

  const failed = await night.run({ params });
  expect(failed.jobs.bill?.status).toBe('CANCELLED');
  expect((await night.unstub(price).restart(failed)).output(bill)).toEqual({ cents: 4500 });
});
