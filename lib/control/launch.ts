import { conflict, invalid } from '../model/errors.js';
import type { FlowGraph } from '../model/graph.js';
import { occasionKey } from '../model/identity.js';
import { runIdOf } from '../model/ids.js';
import type { JsonObject } from '../model/json.js';
import { type ProjectRecord, type RunRecord, runStatus } from '../model/records.js';
import type { FailureAction } from '../model/status.js';
import { suggest } from '../model/suggest.js';
import { ABSENT, keyOf, type Write } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { flowOf, getProject } from '../store/projects.js';
import { getInstance, getRun, putActive, putInstance, putRun } from '../store/runs.js';
import { carryOver, type RestartChoices } from './carry-over.js';
import { resolveParams } from './params.js';
import { nextPass, startPass } from './passes.js';

export interface LaunchRequest extends RestartChoices {
  project: string;
  flow: string;
  params?: JsonObject | undefined;
  failureAction?: FailureAction | undefined;
  disabled?: string[] | undefined;
  by: string;
  scheduledTime?: number | undefined;
  /** What makes an instance of a flow with no `identity`, such as one fire. By default each launch is its own. */
  occasion?: string | undefined;
  /** The instance's key, when it is known: a stored key is never worked out again. */
  instance?: string | undefined;
}

/** A run that is checked and ready to store, as the first of its instance. */
export interface Draft {
  run: RunRecord;
  graph: FlowGraph;
  request: LaunchRequest;
}

export function checkDisabled(graph: FlowGraph, disabled: readonly string[]): void {
  const unknown = disabled.find((name) => !graph.find(name));
  if (unknown === undefined) return;
  throw invalid(
    `Cannot disable "${unknown}": flow "${graph.spec.name}" has no such job. ${suggest(
      unknown,
      graph.jobs.map(({ name }) => name),
    )}`,
    'disabled',
  );
}

/** Checks a request against a project's version, by default the current one. It writes nothing. */
export async function draftRun(services: Services, request: LaunchRequest, version?: ProjectRecord): Promise<Draft> {
  const project = version ?? (await getProject(services.store, request.project));
  const { name: flow, spec, machine } = flowOf(project, request.flow);
  const { bundle, runner } = project;
  const graph = await services.flows.get({ project: project.name, spec });
  const { params: given = {}, disabled = [] } = request;
  checkDisabled(graph, disabled);
  const { params, instance } = await resolveParams(graph.spec, given, () =>
    services.machines.askRunner(runner, {
      op: 'params',
      project: project.name,
      flow,
      bundle,
      params: given,
      hiddenEnv: graph.spec.projectSecrets,
    }),
  );
  const id = runIdOf(project.name, services.newId());
  const now = services.clock.now();
  const run: RunRecord = {
    id,
    project: project.name,
    flow,
    version: project.version,
    bundle,
    runner,
    spec,
    machine,
    instance: { key: request.instance ?? instance ?? occasionKey(request.occasion ?? id), run: 1 },
    params,
    failureAction: request.failureAction ?? graph.spec.failureAction ?? 'finishCurrent',
    disabled,
    scheduledTime: request.scheduledTime ?? now,
    launchedAt: now,
    launchedBy: request.by,
    pass: nextPass(services),
    epoch: 0,
  };
  return { run, graph, request };
}

function refuseUnlessRestartable(latest: RunRecord): void {
  const instance = `This instance of "${latest.flow}"`;
  if (!latest.ended)
    throw conflict(
      'AlreadyRunning',
      `${instance} is already running, as run ${latest.id} (${runStatus(latest)}).`,
      latest.id,
    );
  if (latest.ended.status === 'SUCCEEDED')
    throw conflict('AlreadyComplete', `${instance} is already complete: run ${latest.id} succeeded.`, latest.id);
}

/**
 * Stores the run, as a restart if its instance has failed before. `along` is written in the same transaction.
 * Returns undefined, having stored nothing, when another writer came first: look again, and try again.
 */
export async function storeRun(
  services: Services,
  { run: draft, graph, request }: Draft,
  along: Write[] = [],
): Promise<RunRecord | undefined> {
  const { store } = services;
  const instance = await getInstance(store, draft);
  let run = draft;
  let carried: Write[] = [];
  if (instance) {
    const { data: latest } = await getRun(store, instance.data.latestRun);
    refuseUnlessRestartable(latest);
    run = {
      ...draft,
      instance: { ...draft.instance, run: instance.data.runs + 1 },
      scheduledTime: latest.scheduledTime,
    };
    // Too many for one transaction, but nothing leads to them until the run's header is there.
    carried = await carryOver(services, latest, run, graph, request);
    await store.writeMany(carried);
  }
  if (await store.write([putInstance(run, instance), putRun(run, ABSENT), putActive(run), ...along])) return run;
  await store.writeMany(carried.map((write) => ({ delete: keyOf(write) })));
  return undefined;
}

export async function createRun(services: Services, draft: Draft): Promise<RunRecord> {
  for (;;) {
    const run = await storeRun(services, draft);
    if (run) return run;
  }
}

/** Launches a flow, or restarts its instance. Once it returns, the run is stored and will be carried out. */
export async function launch(services: Services, request: LaunchRequest, version?: ProjectRecord): Promise<RunRecord> {
  const run = await createRun(services, await draftRun(services, request, version));
  await startPass(services, run);
  return run;
}

/** A new run of the given run's instance, on the newest code, with the options of the instance's latest run. */
export async function restart(
  services: Services,
  id: string,
  request: Pick<LaunchRequest, 'by' | 'params' | 'failureAction' | 'disabled'> & RestartChoices,
): Promise<RunRecord> {
  const { store } = services;
  const { data: named } = await getRun(store, id);
  const { data: latest } = await getRun(store, (await getInstance(store, named))?.data.latestRun ?? id);
  return launch(services, {
    ...request,
    project: latest.project,
    flow: latest.flow,
    instance: latest.instance.key,
    params: { ...latest.params, ...request.params },
    failureAction: request.failureAction ?? latest.failureAction,
    disabled: request.disabled ?? latest.disabled,
  });
}
