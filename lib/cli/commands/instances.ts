import { abandonRun, listInstanceRuns, listJobExecutions, markJobSucceeded } from '../../api/operations/instances.js';
import { invalid, messageOf } from '../../model/errors.js';
import type { Json } from '../../model/json.js';
import { withConnection } from '../connection.js';
import { note, printResult } from '../output.js';
import { placeOf } from '../place.js';
import { cell, elapsed, renderRuns, statusText, table } from '../render.js';
import type { CommonOptions } from '../usage/define.js';

export function history(
  run: string,
  job: string | undefined,
  options: CommonOptions & { limit?: string; cursor?: string },
): Promise<void> {
  const paging = { run, limit: options.limit, cursor: options.cursor };
  const more = (cursor: string | null): void => {
    if (cursor && !options.json) note(`More: add --cursor ${cursor}`);
  };
  return withConnection(options, async (connection) => {
    if (job === undefined) {
      const page = await connection.call(listInstanceRuns, paging);
      printResult(options, page, ({ items }) => renderRuns(items));
      return more(page.cursor);
    }
    const page = await connection.call(listJobExecutions, { ...paging, job });
    const rows = page.items.map((each) => [
      each.run,
      statusText(each.status),
      each.carriedFrom ? 'kept' : String(each.attempts),
      elapsed(each),
      cell(each.state === null ? '' : JSON.stringify(each.state), 60),
      cell(each.error ? `${each.error.code}: ${each.error.message}` : ''),
    ]);
    printResult(options, page, () => table(rows, ['RUN', 'STATUS', 'ATTEMPTS', 'TOOK', 'STATE', 'ERROR']));
    more(page.cursor);
  });
}

export function abandon(run: string, options: CommonOptions & { reason?: string }): Promise<void> {
  return withConnection(options, async (connection) => {
    const last = await connection.call(abandonRun, { run, reason: options.reason });
    printResult(options, last, ({ id }) => `The instance of run ${id} is abandoned. Nothing can launch or restart it.`);
  });
}

function parseOutput(text: string | undefined): Json | undefined {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw invalid(`--output must be JSON, as in --output '{"total": 12}': ${messageOf(error)}`, 'output');
  }
}

export function markSucceeded(
  run: string,
  job: string,
  options: CommonOptions & { output?: string; reason?: string },
): Promise<void> {
  const input = { run, job, output: parseOutput(options.output), reason: options.reason };
  return withConnection(options, async (connection) => {
    const view = await connection.call(markJobSucceeded, input);
    printResult(
      options,
      view,
      () => `Job "${cell(job)}" is marked succeeded.\nGo on after it: millrace restart ${run}${placeOf(options)}`,
    );
  });
}
