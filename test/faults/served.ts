import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const TOKEN = 'a-token-for-faults';

export interface Answer {
  status: number;
  // biome-ignore lint/suspicious/noExplicitAny: each caller knows its own route
  body: any;
}

export interface Started {
  child: ChildProcess;
  exited: Promise<unknown>;
  stderr(): string;
  /** The first line that it prints, or undefined if it dies before that. */
  firstLine: Promise<string | undefined>;
}

export interface Served extends Started {
  /** Rejects if the server dies before it has answered. */
  call(method: string, path: string, body?: object, key?: string): Promise<Answer>;
}

/** `command` ends with the built program, and may start with one that confines it. */
export function startCommand(command: string[], cwd: string, args: string[]): Started {
  const [program, ...rest] = [...command, ...args] as [string, ...string[]];
  const child = spawn(program, rest, {
    cwd,
    env: { ...process.env, TMPDIR: cwd, MILLRACE_URL: undefined, MILLRACE_TOKEN: TOKEN },
  });
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr += text;
  });
  const exited = once(child, 'exit');
  const line = once(createInterface(child.stdout), 'line').then(([text]) => text as string);
  return { child, exited, stderr: () => stderr, firstLine: Promise.race([line, exited.then(() => undefined)]) };
}

/** `millrace serve` on a free port, in a process of its own. */
export function startServing(command: string[], cwd: string, args: string[] = []): Served {
  const started = startCommand(command, cwd, ['serve', ...args, '--port', '0', '--json']);
  return {
    ...started,
    async call(method, path, body, key) {
      const line = await started.firstLine;
      if (line === undefined) throw new Error(`The server ended before it listened. ${started.stderr()}`);
      const response = await fetch(`${JSON.parse(line).url}/api/v1${path}`, {
        method,
        headers: { authorization: `Bearer ${TOKEN}`, ...(key && { 'idempotency-key': key }) },
        body: body ? JSON.stringify(body) : null,
      });
      return { status: response.status, body: await response.json() };
    },
  };
}

export async function listAll({ call }: Served, path: string): Promise<Answer['body'][]> {
  const items = [];
  for (let cursor = ''; cursor !== null; ) {
    const { status, body } = await call('GET', cursor ? `${path}&cursor=${encodeURIComponent(cursor)}` : path);
    if (status !== 200) throw new Error(`${path} answered ${status}: ${body.detail}`);
    items.push(...body.items);
    cursor = body.cursor;
  }
  return items;
}
