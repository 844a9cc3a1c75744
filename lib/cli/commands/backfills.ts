import * as operations from '../../api/operations/backfills.js';
import { killRun } from '../../api/operations/controls.js';
import type { BackfillView } from '../../api/views/schedule.js';
import { messageOf } from '../../model/errors.js';
import { sleep, systemClock } from '../../ports/clock.js';
import type { BackfillScope } from '../../store/backfills.js';
import { type Connection, withConnection } from '../connection.js';
import { EXIT } from '../exit-codes.js';
import { note, printError, printResult } from '../output.js';
import { progressBar, statusLine } from '../progress.js';
import { cell, table } from '../render.js';
import type { CommonOptions } from '../usage/define.js';
import { type NamedLoosely, notePage, type PageOptions, resolveRef } from './schedules.js';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

interface StartOptions extends CommonOptions {
  from: string;
  to: string;
  include?: BackfillScope;
  concurrency?: string;
  dryRun?: boolean;
  detach?: boolean;
}

function tally({ counts: { total, succeeded, failed, skipped }, running }: BackfillView): string {
  const live = running.length > 0 ? `, ${running.length} running` : '';
  return `${total} fires: ${succeeded} succeeded, ${failed} failed, ${skipped} needed no run${live}`;
}

function renderBackfill(backfill: BackfillView): string {
  const { id, status, refusal } = backfill;
  return [`Backfill ${id} ${status}. ${tally(backfill)}.`, ...(refusal ? [cell(refusal, 1000)] : [])].join('\n');
}

/** Its runs live in this process, so the first signal lets them end and only the second kills them. */
function stopOnSignal(connection: Connection, backfill: string): () => void {
  let cancelled = false;
  const stop = async (): Promise<unknown> => {
    if (cancelled) {
      const { running } = await connection.call(operations.showBackfill, { backfill });
      return Promise.all(running.map((run) => connection.call(killRun, { run })));
    }
    cancelled = true;
    note('Launching no more runs. Press Ctrl-C again to kill those that have begun.');
    return connection.call(operations.cancelBackfill, { backfill });
  };
  const listener = (): void => void stop().catch((error) => printError(messageOf(error)));
  for (const signal of STOP_SIGNALS) process.on(signal, listener);
  return () => {
    for (const signal of STOP_SIGNALS) process.off(signal, listener);
  };
}

async function follow(connection: Connection, backfill: string, options: CommonOptions): Promise<void> {
  let view = await connection.call(operations.showBackfill, { backfill });
  const cancels = connection.remote ? [] : [connection.keepBackfilling(backfill), stopOnSignal(connection, backfill)];
  const draw = await statusLine();
  try {
    while (view.status === 'RUNNING') {
      const { total, succeeded, failed, skipped } = view.counts;
      draw?.(`${progressBar(succeeded + failed + skipped, total)} ${tally(view)}`);
      await sleep(systemClock, connection.remote ? 500 : 50);
      view = await connection.call(operations.showBackfill, { backfill });
    }
  } finally {
    draw?.clear();
    for (const cancel of cancels) cancel();
  }
  printResult(options, view, renderBackfill);
  process.exitCode = view.status === 'SUCCEEDED' ? EXIT.succeeded : EXIT.didNotSucceed;
}

export function start(named: NamedLoosely, options: StartOptions): Promise<void> {
  const { from, to, include, concurrency } = options;
  return withConnection(options, async (connection) => {
    const request = { ...(await resolveRef(connection, named)), from, to, include, concurrency };
    if (options.dryRun)
      return printResult(
        options,
        await connection.call(operations.previewBackfill, request),
        ({ total, toRun, fires }) => {
          const rows = fires.map(({ scheduledTime, action, params, reason }) => [
            scheduledTime,
            action,
            cell(JSON.stringify(params), 80),
            cell(reason ?? ''),
          ]);
          const among = total > fires.length ? `the first ${fires.length} of ${total}` : total;
          return `${table(rows, ['SCHEDULED', 'ACTION', 'PARAMETERS', 'WHY'])}\n${toRun} of ${among} fires would run.`;
        },
      );
    const backfill = await connection.call(operations.startBackfill, request);
    if (options.detach) return printResult(options, backfill, ({ id }) => id);
    if (!options.json)
      note(`Backfill ${backfill.id} has begun. If this command is cut off: millrace backfill resume ${backfill.id}`);
    await follow(connection, backfill.id, options);
  });
}

export function resume(backfill: string, options: CommonOptions): Promise<void> {
  return withConnection(options, (connection) => follow(connection, backfill, options));
}

export function cancel(backfill: string, options: CommonOptions): Promise<void> {
  return withConnection(options, async (connection) =>
    printResult(options, await connection.call(operations.cancelBackfill, { backfill }), renderBackfill),
  );
}

export async function list(project: string, options: PageOptions): Promise<void> {
  const { limit, cursor } = options;
  const page = await withConnection(options, (connection) =>
    connection.call(operations.listBackfills, { project, limit, cursor }),
  );
  const row = (item: BackfillView): string[] => [
    item.id,
    cell(`${item.flow} ${item.name}`, 60),
    item.from,
    item.to,
    item.status,
    tally(item),
  ];
  printResult(options, page, ({ items }) =>
    items.length === 0
      ? 'No backfills.'
      : table(items.map(row), ['BACKFILL', 'SCHEDULE', 'FROM', 'TO', 'STATUS', 'PROGRESS']),
  );
  notePage(options, page.cursor);
}
