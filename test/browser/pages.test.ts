import { expect, test } from 'vitest';
import { saveSchedule } from '../../lib/api/operations/index.js';
import { putPoolWorker } from '../../lib/store/pools.js';
import { openEngine } from '../support/engine.js';
import { serveEngine } from '../support/server.js';
import { serveBank } from './support/bank.js';
import { browserForFile } from './support/console.js';

const openConsole = browserForFile();

test.each([
  ['light', 1360],
  ['dark', 375],
])('every page is accessible and fits, in the %s theme at %i pixels', async (colorScheme, width) => {
  const bank = await serveBank();
  await bank.tokenFor('operator');
  const nightly = { project: 'test', flow: 'close', name: 'nightly' };
  await bank.call(saveSchedule, { ...nightly, cron: '0 0 2 1 1 ? 2099' });
  const failed = (await bank.run('settle', { params: { date: '2031-03-01', accounts: 800 } })).id;
  const live = await bank.start('accrue');
  const pages = {
    '/': 'InsufficientFunds',
    '/projects': 'accrue',
    '/projects/test': 'Never run',
    '/projects/test/flow?flow=settle': 'Run and its length',
    '/projects/test/execute?flow=settle': 'identifies the instance',
    '/runs': 'test / settle',
    [`/runs/${failed}`]: 'charge failed with',
    [`/runs/${failed}/subtasks?job=charge&id=A777`]: 'Charging 김민준',
    [`/runs/${live}/subtasks?job=interest`]: 'Asking for the rate',
    '/schedules': 'nightly',
    '/schedules/test?flow=close&name=nightly': 'It has not fired yet',
    '/schedules/test/edit?flow=close&name=nightly': '2099-01-01 02:00:00',
    '/pools': 'There are no pools',
    '/tokens': 'operator-token',
    '/audit': 'tokens.create',
  };
  const { page, sees, accessible } = await openConsole(bank, '/', { colorScheme, viewport: { width, height: 800 } });
  for (const [path, text] of Object.entries(pages)) {
    // The router listens to the history, and this is much quicker than loading the page.
    await page.evaluate((next) => history.pushState(null, '', next), path);
    await sees(text);
    await accessible();
    expect(await page.evaluate(() => document.documentElement.scrollWidth), path).toBe(width);
  }
});

test('a pool shows its workers, the job of each, and one that is lost', async () => {
  const queues = { pools: [{ name: 'spark' }], count: async () => ({ waiting: 3, received: 0 }) };
  const engine = openEngine({ adapt: (ports) => ({ ...ports, queues }) });
  const now = Date.now();
  const worker = {
    pool: 'spark',
    steady: false,
    slots: 4,
    running: [],
    barred: [],
    cpu: 0.5,
    memory: 0.25,
    startedAt: now,
    seenAt: now,
  };
  await engine.services.store.write([
    putPoolWorker({
      ...worker,
      name: 'host-1',
      running: [{ run: 'a-run', job: 'train', startedAt: now }],
      expiresAt: now + 3_600_000,
    }),
    putPoolWorker({ ...worker, name: 'host-2', expiresAt: now - 1 }),
  ]);
  const { page, sees, accessible } = await openConsole(await serveEngine(engine), '/pools');
  await sees('1 of 4 slots busy · 3 waiting');
  await page.getByRole('row', { name: /^host-1 Busy train for .* 1 of 4 50% 25%/ }).waitFor();
  await page.getByRole('row', { name: /^host-2 Lost/ }).waitFor();
  await accessible();
});
