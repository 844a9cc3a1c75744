// Makes a clone ready: installs the dependencies unless they match the lock file, then builds.
import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const INSTALLED_LOCK = 'node_modules/.installed-lock.json';

if (!existsSync(INSTALLED_LOCK) || !readFileSync(INSTALLED_LOCK).equals(readFileSync('package-lock.json'))) {
  console.error('Installing dependencies...');
  const flags = ['--include=dev', '--no-save', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  execFileSync('npm', ['install', ...flags], { stdio: ['ignore', 2, 2] });
  copyFileSync('package-lock.json', INSTALLED_LOCK);
}
await import('./build.mjs');
