import { launchRun } from '../../api/operations/launches.js';
import { withConnection } from '../connection.js';
import { type LaunchOptions, launchAndRun, launchInput } from '../launching.js';

export function launch(project: string, flow: string, options: LaunchOptions): Promise<void> {
  return withConnection(options, (connection) =>
    launchAndRun(connection, options, () =>
      connection.call(launchRun, { project, flow, ...launchInput(options) }, options.idempotencyKey),
    ),
  );
}
