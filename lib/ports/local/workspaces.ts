import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { JobNode } from '../../model/graph.js';
import { nameKey } from '../../model/ids.js';
import type { RunRecord } from '../../model/records.js';
import type { BundleFolders } from '../../sandbox/bundles.js';
import { needsProjectFiles, reseedWorkspace, seedWorkspace } from '../../sandbox/seed.js';
import type { Workspace, WorkspaceFile, Workspaces } from '../index.js';
import { filesIn } from './folder-files.js';

const nothingToDo = async (): Promise<undefined> => {};

/** On one machine the jobs simply share a folder. It belongs to the instance, so a restart finds the files in it. */
export class SharedWorkspaces implements Workspaces {
  /** Lets jobs that start together wait for one copy of the project. */
  private readonly seeding = new Map<string, Promise<void>>();

  constructor(
    private readonly root: string,
    private readonly bundles: BundleFolders,
  ) {}

  async open(run: RunRecord, node: JobNode): Promise<Workspace> {
    const folder = this.folderOf(run);
    if (needsProjectFiles(node)) {
      const seeded =
        this.seeding.get(folder) ?? this.seed(run, node, folder).finally(() => this.seeding.delete(folder));
      this.seeding.set(folder, seeded);
      await seeded;
    }
    return { folder, commit: nothingToDo, close: nothingToDo };
  }

  files(run: RunRecord): Promise<WorkspaceFile[]> {
    return filesIn(this.folderOf(run));
  }

  private folderOf(run: RunRecord): string {
    return join(this.root, run.project, `${nameKey(run.flow)}-${run.instance.key}`);
  }

  /** A restart may run a newer version, so a note beside the folder says which bundle its files came from. */
  private async seed(run: RunRecord, node: JobNode, folder: string): Promise<void> {
    const note = `${folder}.bundle`;
    const before = existsSync(folder) && existsSync(note) ? await readFile(note, 'utf8') : '';
    if (before === run.bundle) return;
    await mkdir(dirname(folder), { recursive: true });
    if (before) await reseedWorkspace(this.bundles, run, before, folder);
    else await seedWorkspace(this.bundles, run, node, folder);
    await writeFile(note, run.bundle);
  }
}
