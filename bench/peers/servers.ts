import { type ChildProcess, execFileSync, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { scratchFolder } from '../support.js';
import type { Needs } from './install.js';

export interface Peer extends Needs {
  /** Starts its server on loopback, with commits synced to disk. */
  start(bin: string, port: number): ChildProcess;
}

const NOBODY = 65534;

/** Root has to run PostgreSQL as another user, who may not be able to reach the checkout. */
function postgresHome(): { data: string; options: SpawnOptions } {
  if (process.getuid?.() !== 0) return { data: scratchFolder(), options: {} };
  const data = mkdtempSync('/var/tmp/millrace-bench-');
  process.on('exit', () => rmSync(data, { recursive: true, force: true }));
  chownSync(data, NOBODY, NOBODY);
  return { data, options: { uid: NOBODY, gid: NOBODY, cwd: data } };
}

export const PEERS: Record<string, Peer> = {
  bullmq: {
    server: { conda: 'redis-server', program: 'redis-server' },
    npm: { bullmq: '6.9.0', ioredis: '5' },
    start(bin, port) {
      const durable = ['--appendonly', 'yes', '--appendfsync', 'always', '--save', ''];
      return spawn(
        join(bin, 'redis-server'),
        ['--bind', '127.0.0.1', '--port', `${port}`, '--dir', scratchFolder(), ...durable],
        { stdio: 'ignore' },
      );
    },
  },
  dbos: {
    server: { conda: 'postgresql', program: 'postgres' },
    npm: { '@dbos-inc/dbos-sdk': '5.3.0' },
    start(bin, port) {
      const { data, options } = postgresHome();
      execFileSync(join(bin, 'initdb'), ['-D', data, '-U', 'postgres', '-A', 'trust', '--no-locale'], {
        ...options,
        stdio: 'ignore',
      });
      return spawn(join(bin, 'postgres'), ['-D', data, '-h', '127.0.0.1', '-p', `${port}`, '-k', ''], {
        ...options,
        stdio: 'ignore',
      });
    },
  },
  temporal: {
    server: { conda: 'temporalio-cli', program: 'temporal' },
    npm: { '@temporalio/client': '1.28.0', '@temporalio/worker': '1.28.0', '@temporalio/workflow': '1.28.0' },
    start(bin, port) {
      const tuning = [
        'system.enableActivityEagerExecution=true',
        'frontend.rps=100000',
        'frontend.namespaceRPS=100000',
        'history.rps=100000',
        'matching.rps=100000',
      ];
      const storage = [
        '--db-filename',
        join(scratchFolder(), 'temporal.db'),
        '--sqlite-pragma',
        'journal_mode=wal',
        '--sqlite-pragma',
        'synchronous=full',
      ];
      const flags = [
        '--ip',
        '127.0.0.1',
        '--port',
        `${port}`,
        '--headless',
        ...storage,
        ...tuning.flatMap((value) => ['--dynamic-config-value', value]),
      ];
      return spawn(join(bin, 'temporal'), ['server', 'start-dev', ...flags], {
        stdio: 'ignore',
        env: { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
      });
    },
  },
};

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  server.close();
  return port;
}

function accepts(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

export async function withServer<T>(peer: Peer, bin: string, work: (port: number) => T): Promise<T> {
  const port = await freePort();
  const server = peer.start(bin, port);
  const exited = once(server, 'exit');
  try {
    while (!(await accepts(port))) {
      if (server.exitCode !== null) throw new Error(`${peer.server.program} exited with code ${server.exitCode}`);
      await setTimeout(100);
    }
    // A server may listen a moment before it serves.
    await setTimeout(1000);
    return work(port);
  } finally {
    server.kill('SIGINT');
    await exited;
  }
}
