import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { revokeToken } from '../../lib/api/operations/index.js';
import { serveEngine } from '../support/server.js';
import { serveBank } from './support/bank.js';
import { browserForFile } from './support/console.js';

const openConsole = browserForFile();

test('the link signs in and leaves no token in the address; a new token works until it is revoked', async () => {
  const bank = await serveBank();
  const run = await bank.start('close');
  const { page, link, button, field, sees, status, expectRefusal, accessible } = await openConsole(bank, '/');
  expectRefusal(401);
  await link('Tokens').click();
  await button('New token').click();
  await field('Name').fill('auditor');
  await accessible();
  await button('Create').click();
  const token = await field('Token').textContent();
  await button('Close').click();
  await page.goBack();
  expect(page.url()).toBe(`${bank.url}/`);

  await button('Sign out').click();
  await page.goto(`${bank.url}/runs/${run}`);
  await field('Token').fill('not-the-token');
  await button('Sign in').click();
  await page.getByRole('alert').waitFor();
  await accessible();
  await field('Token').fill(` ${token} `);
  await button('Sign in').click();
  await status('Running');
  await sees('auditor viewer');
  expect([await button('Kill').isDisabled(), await link('Tokens').count()]).toEqual([true, 0]);

  await bank.call(revokeToken, { name: 'auditor' });
  await sees('The server did not accept the token');
});

test('a zip becomes a project, and a bad one is refused with its file and line', async () => {
  const { page, link, button, field, dialog, heading, sees, expectRefusal, accessible } = await openConsole(
    await serveEngine(),
    '/projects',
  );
  expectRefusal(400);
  const upload = async (job: string) => {
    const buffer = Buffer.from(zipSync({ 'daily.job': Buffer.from(job) }));
    await field('Zip').setInputFiles({ name: 'reports.zip', mimeType: 'application/zip', buffer });
    await button('Upload', dialog).click();
  };
  await sees('There are no projects yet');
  await button('Upload zip').click();
  await upload('type=noop\ndependencies=absent');
  await sees(/daily\.job:\d+: .*absent/, dialog.getByRole('alert'));
  await accessible();
  await upload('type=noop');
  await heading('reports is at version 1').waitFor();
  await button('Close').click();
  await link('daily').waitFor();
  await button('Versions').click();
  await page.getByRole('row', { name: /^1 current/ }).waitFor();
});

test('a page says when its run is unknown, and when what it shows is out of date', async () => {
  const bank = await serveBank();
  const { page, sees, status, expectRefusal, expectOutage } = await openConsole(bank, '/runs/absent');
  expectRefusal(404);
  expectOutage();
  await sees('There is no run "absent"');

  await page.goto(`${bank.url}/runs/${await bank.start('close')}`);
  await status('Running');
  await page.context().setOffline(true);
  await sees('What you see may be out of date');
  await page.context().setOffline(false);
  bank.allow('ledger');
  await status('Succeeded');
  await page.getByText('out of date').first().waitFor({ state: 'detached' });
});
