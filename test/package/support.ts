import { execFile } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { folderWith, ROOT } from '../support/files.js';

export const SLOW = { timeout: 600_000 };
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_(package|lifecycle|config_local)|VITEST|NODE_ENV)/.test(name)),
);
export const sh = async (cwd: string, program: string, ...args: string[]) =>
  (await promisify(execFile)(program, args, { cwd, env })).stdout;

/** The working tree as a repository of its own, with nothing installed and no shared data beside it. */
export async function bareClone() {
  const clone = join(folderWith(), 'millrace');
  const files = (await sh(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard')).split('\0');
  for (const file of files.filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(clone, file));
  await sh(
    clone,
    'sh',
    '-c',
    'git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test',
  );
  return clone;
}

export async function expectInstallWorks(source: string) {
  const app = folderWith({
    'package.json': '{ "name": "app", "private": true, "type": "module" }',
    'flows.ts': "import { flow } from 'millrace'; export const f = flow('f'); f.job('a', { run: () => 42 });",
  });
  await sh(app, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', source);
  expect(JSON.parse(await sh(app, 'node_modules/.bin/millrace', 'run', 'flows.ts', '--json')).jobs.a.output).toBe(42);
  const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
  expect(await sh(app, join(ROOT, 'node_modules/.bin/tsc'), ...flags, 'flows.ts')).toBe('');
}
