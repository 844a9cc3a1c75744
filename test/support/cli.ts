import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ROOT } from './files.js';

/** Starts the built command. It is ended with the test, if it is still running. */
export function startCli(cwd: string, args: string[], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(process.execPath, [join(ROOT, 'dist/millrace.js'), ...args], {
    cwd,
    // A developer's own server must never get a test's commands.
    env: { ...process.env, MILLRACE_URL: undefined, MILLRACE_TOKEN: undefined, ...env },
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const done = once(child, 'close').then(([code]) => ({ code, ...output, json: () => JSON.parse(output.stdout) }));
  return { child, output, done };
}

export function cli(cwd: string, ...args: string[]) {
  return startCli(cwd, args).done;
}
