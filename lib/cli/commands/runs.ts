import { listRuns, showRun } from '../../api/operations/runs.js';
import { Refusal } from '../../model/errors.js';
import { NO_DATA, withConnection } from '../connection.js';
import { printRun } from '../follow.js';
import { note, printResult } from '../output.js';
import { renderRuns } from '../render.js';
import type { CommonOptions } from '../usage/define.js';

export function show(run: string, options: CommonOptions): Promise<void> {
  return withConnection(options, async (connection) =>
    printRun(connection, await connection.call(showRun, { run }), options),
  );
}

export async function runs(
  options: CommonOptions & { project?: string; flow?: string; limit?: string; cursor?: string },
): Promise<void> {
  const { project, flow, limit, cursor, json = false } = options;
  const page = await withConnection(options, (connection) =>
    connection.call(listRuns, { project, flow, limit, cursor, jobs: json }),
  ).catch((error) => {
    if (error instanceof Refusal && error.code === NO_DATA) return { items: [], cursor: null };
    throw error;
  });
  printResult(options, page, ({ items }) => renderRuns(items));
  if (page.cursor && !json) note(`More: add --cursor ${page.cursor}`);
}
