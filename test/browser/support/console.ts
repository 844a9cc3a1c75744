import axe from 'axe-core';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from './chromium.js';

/** Runs axe on the page as it is, and gives what it finds serious or worse. */
async function seriousFaults(page: Page) {
  await page.locator('.skeleton').first().waitFor({ state: 'detached' });
  await page.evaluate(`if (!window.axe) { ${axe.source} }`);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'], preload: false }));
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id} at ${page.url()}: ${html} ${failureSummary}`),
    );
}

/** Gives the tests of a file one Chromium, and a way to open the console in it. */
export function browserForFile() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());

  /** The test fails if the page reports an error, or asks any other server for anything. */
  return async function openConsole(server, path: string, options: BrowserContextOptions & { token?: string } = {}) {
    const { token = server.token, ...rest } = options;
    const context = await browser.newContext({
      viewport: { width: 1360, height: 900 },
      timezoneId: 'Asia/Seoul',
      reducedMotion: 'reduce',
      ...rest,
    });
    context.setDefaultTimeout(30_000);
    const page = await context.newPage();
    const errors: string[] = [];
    const expected: RegExp[] = [];
    page.on('console', (message) => ['error', 'warning'].includes(message.type()) && errors.push(message.text()));
    page.on('pageerror', (error) => errors.push(String(error.stack)));
    page.on('request', (request) => request.url().startsWith(`${server.url}/`) || errors.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(errors.filter((error) => !expected.some((pattern) => pattern.test(error)))).toEqual([]);
    });
    await page.goto(`${server.url}${path}${token ? `#token=${token}` : ''}`);

    const named =
      (role) =>
      (name: string | RegExp, within = page) =>
        within.getByRole(role, { name, exact: true });
    return {
      page,
      button: named('button'),
      link: named('link'),
      region: named('region'),
      heading: named('heading'),
      dialog: page.getByRole('dialog'),
      field: (label: string) => page.getByLabel(label, { exact: true }),
      /** Waits until the text is shown. */
      sees: (text: string | RegExp, within = page) =>
        within.getByText(text).filter({ visible: true }).first().waitFor(),
      /** The status beside the page's title. */
      status: (word: string) => page.locator('.page-head .badge').getByText(word, { exact: true }).waitFor(),
      /** Chromium logs each answer with an error's status, even one that the page asked for and shows. */
      expectRefusal: (status: number) => expected.push(new RegExp(`^Failed to load resource: .* status of ${status} `)),
      expectOutage: () => expected.push(/^Failed to load resource: net::/),
      accessible: async () => expect(await seriousFaults(page)).toEqual([]),
    };
  };
}
