import { isDeepStrictEqual } from 'node:util';
import { conflict, invalid } from '../model/errors.js';
import type { FlowGraph } from '../model/graph.js';
import type { JsonObject } from '../model/json.js';
import type { RunRecord } from '../model/records.js';
import type { Services } from '../runtime/services.js';
import { instanceOf } from '../store/instances.js';
import { flowOf, getProject } from '../store/projects.js';
import { getInstance, getRun } from '../store/runs.js';
import type { RestartPlan, RestartRequest } from './carry-over.js';
import { whyClosed } from './instances.js';
import { checkDisabled, createRun, type Draft, draftRun, type LaunchRequest, planNextRun, startRun } from './launch.js';

export interface RestartOptions
  extends RestartRequest,
    Pick<LaunchRequest, 'by' | 'once' | 'params' | 'failureAction' | 'overlap' | 'pipelineLevel' | 'notify' | 'sla'> {
  /** Jobs to add to the latest run's list of disabled jobs. */
  disabled?: string[] | undefined;
  /** Jobs to take off that list. */
  enabled?: string[] | undefined;
}

function declaredParams({ spec }: FlowGraph): string[] {
  return Object.keys(spec.params?.properties ?? {});
}

/** The latest run's parameters, less those that the newest code has dropped and would now refuse. */
function inheritedParams({ params }: RunRecord, before: FlowGraph, graph: FlowGraph): JsonObject {
  const kept = declaredParams(graph);
  const dropped = graph.spec.params?.properties ? declaredParams(before).filter((name) => !kept.includes(name)) : [];
  return Object.fromEntries(Object.entries(params).filter(([name]) => !dropped.includes(name)));
}

function disabledJobs(
  latest: RunRecord,
  graph: FlowGraph,
  { disabled = [], enabled = [], from = [] }: RestartOptions,
): string[] {
  checkDisabled(graph, disabled);
  const both = enabled.map((name) => graph.named(name).name).find((name) => disabled.includes(name));
  if (both !== undefined) throw invalid(`Job "${both}" cannot be both disabled and enabled.`, 'enabled');
  const inherited = latest.disabled.filter((name) => graph.find(name) && !from.includes(name));
  return [...new Set([...inherited, ...disabled])].filter((name) => !enabled.includes(name));
}

/** `run` has the key that a launch with its parameters would get, which must not lead to another instance. */
async function checkIdentity(
  { store }: Services,
  latest: RunRecord,
  before: FlowGraph,
  { run, graph, request }: Draft,
): Promise<void> {
  if (run.instance.key === latest.instance.key) return;
  const identifying = [
    ...(before.spec.identity ?? []),
    ...(graph.spec.identity ?? []).filter((name) => name in latest.params),
  ];
  const { params = {} } = request;
  const changed = identifying.find((name) => name in params && !isDeepStrictEqual(latest.params[name], params[name]));
  if (changed !== undefined) {
    const message = `Parameter "${changed}" identifies the instance of run ${latest.id}, so a restart cannot change it. Launch the flow to start another instance.`;
    throw invalid(message, `params.${changed}`);
  }
  const other = graph.spec.identity && (await getInstance(store, run))?.data.latestRun;
  if (!other) return;
  const message = `The identity of "${run.flow}" has changed since run ${latest.id}, and its parameters now name the instance of run ${other}. Go on with that one.`;
  throw conflict('InstanceMoved', message, other);
}

/** The next run of `latest`'s instance: on the newest code, with the options that the request does not change. */
async function draftRestart(services: Services, latest: RunRecord, options: RestartOptions): Promise<Draft> {
  const project = await getProject(services.store, latest.project);
  const before = await services.flows.get(latest);
  const graph = await services.flows.get({ project: project.name, spec: flowOf(project, latest.flow).spec });
  const request = {
    ...options,
    project: latest.project,
    flow: latest.flow,
    params: { ...inheritedParams(latest, before, graph), ...options.params },
    failureAction: options.failureAction ?? latest.failureAction,
    disabled: disabledJobs(latest, graph, options),
  };
  const draft = await draftRun(services, request, project);
  await checkIdentity(services, latest, before, draft);
  // A stored key is never worked out again.
  return { ...draft, run: { ...draft.run, instance: latest.instance, restartOf: latest.id } };
}

async function latestRunOf({ store }: Services, id: string): Promise<RunRecord> {
  return (await instanceOf(store, (await getRun(store, id)).data)).latest.data;
}

/** Only its own id opens a run that has succeeded, so that giving the same command twice does not redo the work twice. */
function whyNot(latest: RunRecord, id: string, { from = [], reopen }: RestartOptions): ReturnType<typeof whyClosed> {
  return whyClosed(latest, { redo: latest.id === id && (from.length > 0 || reopen !== undefined) });
}

/** What `restart` would do with the same arguments, and what would stand in its way. It writes nothing. */
export async function planRestart(services: Services, id: string, options: RestartOptions): Promise<RestartPlan> {
  const latest = await latestRunOf(services, id);
  const draft = await draftRestart(services, latest, options);
  const refusal = whyNot(latest, id, options);
  if (!refusal) return planNextRun(services, draft, latest);
  return { run: draft.run, jobs: [], removed: [], refusals: [refusal] };
}

/** Starts a new run of the given run's instance. */
export async function restart(services: Services, id: string, options: RestartOptions): Promise<RunRecord> {
  const latest = await latestRunOf(services, id);
  const refusal = whyNot(latest, id, options);
  if (refusal) throw refusal;
  const run = await createRun(services, await draftRestart(services, latest, options));
  await startRun(services, run);
  return run;
}
