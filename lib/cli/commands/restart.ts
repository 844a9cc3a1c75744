import { existsSync } from 'node:fs';
import { restartRun } from '../../api/operations/launches.js';
import { showRun } from '../../api/operations/runs.js';
import { withConnection } from '../connection.js';
import { type LaunchOptions, launchAndRun, launchInput } from '../launching.js';
import { loadValidProject, withWorkbench } from '../project.js';

export function restart(run: string, options: LaunchOptions): Promise<void> {
  return withWorkbench((workbench) =>
    withConnection({ ...options, workbench }, async (connection) => {
      // A restart follows a mend, and on this machine the newest code is what the project's files now hold.
      const { project } = await connection.call(showRun, { run });
      const path = await connection.pathOf(project);
      if (path && existsSync(path)) await connection.register(await loadValidProject(path, workbench, project), path);
      await launchAndRun(connection, options, () => connection.call(restartRun, { run, ...launchInput(options) }));
    }),
  );
}
