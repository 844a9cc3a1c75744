import type { RunRecord } from '../model/records.js';
import { findProject } from '../store/projects.js';
import { runKey, unfinishedRuns } from '../store/runs.js';
import type { AwsEngine } from './engine.js';

/** Deletes the state machines that neither a project's current version nor an unfinished run names. */
export function deleteIdleMachines({ services: { store }, machines }: AwsEngine, deadline: number): Promise<void> {
  return machines.registry.deleteIdle(async (name) => {
    // In this order, since a run is launched from the current version.
    const project = await findProject(store, name);
    const runs = await store.getMany<RunRecord>((await unfinishedRuns(store, name)).map(runKey));
    const users = [...(project?.data.flows ?? []), ...runs.flatMap((run) => run?.data ?? [])];
    return new Set(users.map(({ machine }) => machine));
  }, deadline);
}
