import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Client, localClient } from '../lib/api/client.js';
import { registerProject } from '../lib/deploy/register.js';
import { type LocalEngine, type LocalOptions, openLocal } from '../lib/local/engine.js';
import { refuseOnErrors } from '../lib/model/errors.js';
import { loadProject } from '../lib/project/load.js';

/** One measured figure. A feature's benchmark prints each as a line of JSON. */
export interface Figure {
  what: string;
  value: number;
  unit: string;
  target?: string;
}

export function report(figure: Figure): void {
  console.log(JSON.stringify({ ...figure, value: Number(figure.value.toPrecision(4)) }));
}

/** A folder that goes when the process ends. It lies in the checkout, since /tmp may be memory, where a sync is free. */
export function scratchFolder(): string {
  mkdirSync('.millrace-bench', { recursive: true });
  const folder = resolve(mkdtempSync('.millrace-bench/data-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Milliseconds that `work` takes. */
export async function timed(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] as number;
}

export function peakMemoryMiB(): number {
  return process.resourceUsage().maxRSS / 1024;
}

/** A local engine with the given flows registered as the project "bench". */
export async function engineWith(
  source: string,
  adapt: LocalOptions['adapt'] = (ports) => ports,
): Promise<LocalEngine & Client & { data: string }> {
  const folder = scratchFolder();
  const data = join(folder, 'data');
  writeFileSync(join(folder, 'flows.ts'), source);
  const engine = openLocal({ data, adapt });
  const project = await loadProject(folder, engine.workbench, { name: 'bench' });
  refuseOnErrors('InvalidProject', project.problems);
  await registerProject(engine.services, { ...project, by: 'bench' });
  return { ...engine, ...localClient(engine.services), data };
}
