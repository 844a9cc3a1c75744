import { killRun, pauseRun, resumeRun, retryRun, stopRun } from '../../api/operations/controls.js';
import { showRun } from '../../api/operations/runs.js';
import { type Connection, withConnection } from '../connection.js';
import { followRun, printRun } from '../follow.js';
import { note } from '../output.js';
import type { CommonOptions } from '../usage/define.js';

/** If no process is carrying the run out any more, this one does, and so stays until the run ends. */
function control(
  run: string,
  options: CommonOptions,
  act: (connection: Connection) => Promise<unknown>,
): Promise<void> {
  return withConnection(options, async (connection) => {
    await act(connection);
    const adopted = await connection.adopt(run);
    if (adopted) note(`The process of run ${run} is gone, so this one carries it on.`);
    await printRun(
      connection,
      await (adopted ? followRun(connection, run) : connection.call(showRun, { run })),
      options,
    );
  });
}

export function kill(run: string, options: CommonOptions & { force?: boolean }): Promise<void> {
  return control(run, options, (connection) => connection.call(killRun, { run, force: options.force }));
}

export function stop(run: string, options: CommonOptions): Promise<void> {
  return control(run, options, (connection) => connection.call(stopRun, { run }));
}

export function pause(run: string, options: CommonOptions): Promise<void> {
  return withConnection(options, async (connection) => {
    await connection.call(pauseRun, { run });
    await printRun(connection, await connection.call(showRun, { run }), options);
  });
}

export function resume(run: string, options: CommonOptions): Promise<void> {
  return control(run, options, (connection) => connection.call(resumeRun, { run }));
}

export function retry(run: string, options: CommonOptions): Promise<void> {
  return control(run, options, (connection) => connection.call(retryRun, { run }));
}
