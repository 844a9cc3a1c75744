import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { layeredFlow } from '../test/support/graphs.js';
import type { Sizes, Workload } from './peers/drivers/measure.mjs';
import { install } from './peers/install.js';
import { PEERS, withServer } from './peers/servers.js';

type ByWorkload = Record<Workload, number>;

const SIZES: Sizes = { chain: 100, dag: layeredFlow(200, 10, 11).jobs, burst: 200, fanout: 10_000 };

const UNITS: Record<Workload, [unit: string, from: (ms: number) => number]> = {
  chain: ['ms a job', (ms) => ms / SIZES.chain],
  dag: ['ms', (ms) => ms],
  burst: ['runs a second', (ms) => (SIZES.burst * 1000) / ms],
  fanout: ['subtasks a second', (ms) => (SIZES.fanout * 1000) / ms],
};

function byWorkload<T>(value: (workload: Workload) => T): Record<Workload, T> {
  return Object.fromEntries(Object.keys(UNITS).map((name) => [name, value(name as Workload)])) as Record<Workload, T>;
}

const rounded = (value: number): number => Number(value.toPrecision(4));

function drive(driver: string, port?: number): ByWorkload {
  const output = execFileSync(process.execPath, [driver, JSON.stringify({ port, sizes: SIZES })], {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  return JSON.parse(output.trim().split('\n').at(-1) as string);
}

export interface Race {
  /** How many times as fast as the fastest peer. */
  lead: ByWorkload;
  units: Record<Workload, string>;
  figures: Record<string, ByWorkload>;
  machine: { cpu: string | undefined; cores: number; node: string };
}

/** Runs the four workloads on Millrace and on each peer in turn, so that none competes for the machine. */
export async function race(peers: string[]): Promise<Race> {
  const times: Record<string, ByWorkload> = {};
  for (const name of peers) {
    const peer = PEERS[name];
    if (!peer) throw new Error(`There is no peer "${name}". Choose from: ${Object.keys(PEERS).join(', ')}.`);
    const { bin, folder } = install(name, peer);
    times[name] = await withServer(peer, bin, (port) => drive(join(folder, `${name}.mjs`), port));
  }
  const ours = drive('.millrace-bench/millrace-driver.js');
  const figures = Object.entries({ millrace: ours, ...times }).map(([name, ms]) => [
    name,
    byWorkload((workload) => rounded(UNITS[workload][1](ms[workload]))),
  ]);
  return {
    lead: byWorkload((workload) =>
      rounded(Math.min(...Object.values(times).map((ms) => ms[workload])) / ours[workload]),
    ),
    units: byWorkload((workload) => UNITS[workload][0]),
    figures: Object.fromEntries(figures),
    machine: { cpu: cpus()[0]?.model, cores: cpus().length, node: process.version },
  };
}
