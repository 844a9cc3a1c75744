import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

/** With these, Chromium makes no connection of its own. */
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

function find(): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return process.env.CHROMIUM ?? folders.map((folder) => join(folder, 'chromium')).find((path) => existsSync(path));
}

/** The path of Chromium. Where it is missing and we are root, as in CI, Debian's package is installed. */
export function ensureChromium(): string {
  if (!find() && process.getuid?.() === 0) {
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    for (const step of [['update'], ['install', '--yes', '--no-install-recommends', 'chromium', 'fonts-liberation']])
      execFileSync('apt-get', ['-qq', ...step], { env, stdio: ['ignore', 'ignore', 'inherit'] });
  }
  const path = find();
  if (!path) throw new Error('Chromium is not on the PATH. Install it, or set CHROMIUM to its program.');
  return path;
}

export function launchChromium(): Promise<Browser> {
  return chromium.launch({ executablePath: ensureChromium(), args: FLAGS });
}
