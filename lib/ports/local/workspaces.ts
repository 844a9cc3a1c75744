import { join } from 'node:path';
import { nameKey } from '../../model/ids.js';
import type { RunRecord } from '../../model/records.js';
import type { Workspace, Workspaces } from '../index.js';

const nothingToDo = async (): Promise<undefined> => {};

/** On one machine the jobs simply share a folder. It belongs to the instance, so a restart finds the files in it. */
export class SharedWorkspaces implements Workspaces {
  constructor(private readonly root: string) {}

  async open(run: RunRecord): Promise<Workspace> {
    return {
      folder: join(this.root, run.project, `${nameKey(run.flow)}-${run.instance.key}`),
      commit: nothingToDo,
      close: nothingToDo,
    };
  }
}
