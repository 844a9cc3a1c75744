import { listPools } from '../../api/operations/pools.js';
import type { PoolView } from '../../api/views/pool.js';
import { withConnection } from '../connection.js';
import { plain, printResult } from '../output.js';
import { table } from '../render.js';
import type { CommonOptions } from '../usage/define.js';

const percent = (share: number): string => `${Math.round(share * 100)}%`;

function renderPool({ name, waiting, slots, busy, workers }: PoolView): string {
  const title = `${name}: ${busy} of ${slots} slots in use, ${waiting} waiting`;
  if (workers.length === 0) return `${title}. No worker is listening.`;
  const rows = workers.map((worker) => [
    worker.name,
    worker.status,
    `${worker.running.length}/${worker.slots}`,
    percent(worker.cpu),
    percent(worker.memory),
    plain(worker.running.map(({ run, job }) => `${job} (${run})`).join(', ')),
  ]);
  return `${title}\n${table(rows, ['WORKER', 'STATUS', 'SLOTS', 'CPU', 'MEMORY', 'RUNNING'])}`;
}

export async function pools(options: CommonOptions): Promise<void> {
  const page = options.url
    ? await withConnection(options, (connection) => connection.call(listPools, {}))
    : { items: [], cursor: null, local: true };
  printResult(options, page, ({ items, local }) => {
    if (local) return 'In local mode there are no pools: a job that names one runs on this machine.';
    return items.map(renderPool).join('\n\n') || 'The deployment has no pools. The stack adds one with addPool.';
  });
}
