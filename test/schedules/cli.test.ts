import { expect, test } from 'vitest';
import { loadProject } from '../../lib/project/load.js';
import { cli, startCli } from '../support/cli.js';
import { openEngine, until } from '../support/engine.js';
import { folderWith, IMPORTS } from '../support/files.js';
import { startInbox } from '../support/inbox.js';

const BANK = `${IMPORTS}
export const settle = flow('settle', { params: z.object({ date: z.iso.date() }), identity: ['date'], notify: 'ops@example.com' });
const charge = settle.job('charge', { run: ({ params }) => { if (params.date === '2020-01-06') throw new Error('no funds'); } });
`;

test('the SDK writes its shorthands out, and a check names the line and option of each fault', async () => {
  const { workbench } = openEngine();
  const load = (source) => loadProject(folderWith({ 'flows.ts': BANK + source }), workbench, { name: 'bank' });
  const good = await load(`export const report = flow('report'); report.job('a', { run() {} });
    report.schedule('then', { after: [settle, { project: 'fx', flow: 'rates' }], notify: { success: 'a@example.com' } });
    settle.schedule('once', { at: new Date('2099-01-01'), params: { date: '{scheduled:yyyy-MM-dd}' }, disabled: [charge], sla: { job: charge, within: '1h' } });`);
  expect(good.problems).toEqual([]);
  expect(Object.fromEntries(good.manifest.flows.map(({ name, schedules }) => [name, schedules[0]]))).toMatchObject({
    report: { after: [{ flow: 'settle' }, { project: 'fx', flow: 'rates' }], notify: { success: ['a@example.com'] } },
    settle: { at: '2099-01-01T00:00:00.000Z', disabled: ['charge'], sla: [{ job: 'charge', within: '1h' }] },
  });
  const date = "params: { date: '{scheduled:yyyy-MM-dd}' }";
  for (const [options, message] of [
    [`cron: '0 0 25 ? * *', ${date}`, /Schedule "s": The hour field/],
    [`cron: '@daily', timeZone: 'UTC', ${date}`, /no option "timeZone". Did you mean "timezone"/],
    [`cron: '@daily', overlap: 'never', ${date}`, /Schedule "s", overlap/],
    [`cron: '@daily', params: { date: '{scheduled:yyyyMMdd}' }`, /Schedule "s": Parameter "date" cannot be/],
    [`after: 'setle', ${date}`, /not a flow of this project. Did you mean "settle"/],
  ])
    expect((await load(`settle.schedule('s', { ${options} });`)).problems).toMatchObject([
      { line: 5, message: expect.stringMatching(message) },
    ]);
});

test('with no server, a backfill keeps to a calendar from a file and mails its failure', async () => {
  const { env, mails } = await startInbox();
  const folder = folderWith({ 'bank.ts': BANK, 'holidays.csv': '\uFEFFname,date\r\nNew Year,"2020-01-01"\r\n\r\n' });
  const ok = async (...args) => expect(await cli(folder, ...args)).toMatchObject({ code: 0 });
  await ok('deploy', 'bank.ts');
  await ok('calendar', 'set', 'bank', '--file', 'holidays.csv');
  await ok(
    'schedule',
    'set',
    'bank',
    'settle',
    'nightly',
    '--cron',
    '0 2 * * *',
    '--calendar',
    'bank',
    '-p',
    'date={scheduled:yyyy-MM-dd}',
  );
  const backfill = await startCli(
    folder,
    ['backfill', 'bank', 'settle', '--from', '2020-01-01', '--to', '2020-01-07', '--json'],
    env,
  ).done;
  expect([backfill.code, backfill.json().counts]).toEqual([
    1,
    { total: 4, launched: 4, succeeded: 3, failed: 1, skipped: 0 },
  ]);
  expect(mails).toMatchObject([
    { subject: 'bank/settle failed', text: expect.stringContaining('charge: Error: no funds') },
  ]);
});

test('a server fires a declared schedule by the real clock, and its mail links to the run', async () => {
  const { env, mails } = await startInbox();
  const folder = folderWith({
    'bank.ts': `${BANK}settle.schedule('often', { every: '1s', params: { date: '2020-01-06' }, notify: { missed: [] } });`,
  });
  const token = { MILLRACE_TOKEN: 'the-first-admin-token' };
  const { output } = startCli(folder, ['serve', 'bank.ts', '--port', '0', '--json'], { ...env, ...token });
  await until(() => mails.length > 0);
  const { url } = JSON.parse(output.stdout);
  const { items } = (
    await startCli(folder, ['schedule', 'fires', 'bank', 'settle', '--limit', '500', '--url', url, '--json'], token)
      .done
  ).json();
  const ran = items.filter(({ outcome }) => outcome === 'run');
  expect(ran).toMatchObject([{ status: 'FAILED' }]);
  expect(mails[0].text).toContain(`${url}/runs/${ran[0].run}`);
});
