import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { JobError } from '../model/errors.js';
import type { CommandLine } from '../model/spec.js';
import type { Supervision } from '../ports/sandbox.js';
import { jobEnvironment } from './environment.js';
import { ProcessTree } from './process-tree.js';
import { TAG_VARIABLE } from './protocol.js';

/** A process that the command left in the background may keep the pipes open for ever. */
const DRAIN_MS = 500;
const LAST_WORDS_LENGTH = 300;

type Child = ChildProcessByStdio<null, Readable, Readable>;

async function started(child: Child, program: string): Promise<void> {
  try {
    await once(child, 'spawn');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const why = code === 'ENOENT' ? 'there is no such program' : code === 'EACCES' ? 'it is not executable' : message;
    throw new JobError('CommandNotStarted', `Cannot run "${program}": ${why}.`);
  }
}

/** Runs a program in a process group of its own, and rejects unless it exits with 0. */
export async function exec({ argv, env, cwd }: CommandLine & { cwd: string }, supervision: Supervision): Promise<void> {
  const { tag, hiddenEnv, signal, graceMs = 0, onStart, onLog } = supervision;
  const [program, ...args] = argv as [string, ...string[]];
  await mkdir(cwd, { recursive: true });
  onStart?.();
  signal?.throwIfAborted();
  const child = spawn(program, args, {
    cwd,
    env: { ...jobEnvironment(hiddenEnv), PWD: cwd, ...env, [TAG_VARIABLE]: tag },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  await started(child, program);
  const pipes = [child.stdout, child.stderr];
  for (const pipe of pipes) pipe.setEncoding('utf8').on('data', (text: string) => onLog?.(text));
  let lastWords = '';
  child.stderr.on('data', (text: string) => {
    lastWords = (lastWords + text).slice(-LAST_WORDS_LENGTH);
  });

  const tree = new ProcessTree(tag, child.pid);
  let stopped: Promise<void> | undefined;
  const stop = (): void => {
    tree.signal('SIGTERM');
    stopped = tree.end(graceMs);
  };
  if (signal?.aborted) stop();
  signal?.addEventListener('abort', stop);
  const closed = once(child, 'close');
  const [code, killedBy] = (await once(child, 'exit')) as [number | null, string | null];
  await Promise.race([closed, setTimeout(DRAIN_MS, undefined, { ref: false })]);
  signal?.removeEventListener('abort', stop);
  await stopped;
  for (const pipe of pipes) pipe.destroy();
  if (code === 0) return;
  // Only a whole line is quoted: a cut one could hold half of a secret, which masking would miss.
  const lines = lastWords
    .trimEnd()
    .split('\n')
    .slice(lastWords.length === LAST_WORDS_LENGTH ? 1 : 0);
  const how = killedBy ? `was ended by ${killedBy}` : `exited with code ${code}`;
  throw Object.assign(new JobError('CommandFailed', `"${program}" ${how}${lines.at(-1) ? `: ${lines.at(-1)}` : '.'}`), {
    stack: undefined,
  });
}
