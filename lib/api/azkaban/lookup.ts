import { awaitRegistration } from '../../deploy/registrations.js';
import { conflict, notFound } from '../../model/errors.js';
import type { FlowGraph } from '../../model/graph.js';
import { PROJECT_NAME } from '../../model/ids.js';
import type { ProjectRecord } from '../../model/records.js';
import type { Key } from '../../ports/store.js';
import { type Pass, readPass } from '../../runtime/pass.js';
import type { Services } from '../../runtime/services.js';
import type { Expiring } from '../../store/expiring.js';
import { nameOfNumber, numberOf } from '../../store/numbers.js';
import { findProject, flowOf } from '../../store/projects.js';
import type { Call } from './call.js';

/** Leaves a round of registration room to end within the gateway's 30 s. */
export const WAIT_MS = 15_000;

/** A project that was created but has no version yet, which only Azkaban's API knows of. */
export interface EmptyProject {
  name: string;
  registeredBy: string;
  registeredAt: number;
}

export const EMPTY_PROJECTS = '#azkaban/empty';
export const emptyKey = (name: string): Key => ({ pk: EMPTY_PROJECTS, sk: name });

/** Names a registration whose upload was answered before it had ended. */
export const promiseKey = (name: string): Key => ({ pk: '#azkaban/promised', sk: name });

export async function findAnyProject(
  { store }: Services,
  name: string,
): Promise<ProjectRecord | EmptyProject | undefined> {
  if (!PROJECT_NAME.test(name)) return undefined;
  return ((await findProject(store, name)) ?? (await store.get<EmptyProject>(emptyKey(name))))?.data;
}

/** A script that was told its upload is done must never go on with the version before it. */
async function awaitPromised(services: Services, name: string): Promise<void> {
  const promised = PROJECT_NAME.test(name) ? await services.store.get<Expiring<string>>(promiseKey(name)) : undefined;
  if (!promised || promised.data.until <= services.clock.now()) return;
  const { ended, deployed, flows } = await awaitRegistration(services, name, promised.data.value, WAIT_MS);
  if (!ended)
    throw conflict(
      'StillRegistering',
      `The last upload of '${name}' has ${deployed.length} of its ${flows} flows ready. Try again shortly.`,
    );
  if ('version' in ended || ended.code === 'Superseded')
    await services.store.write([{ delete: promiseKey(name), expect: promised.version }]);
  else throw conflict('UploadFailed', `The last upload of '${name}' failed, so upload it again: ${ended.message}`);
}

export async function anyProject({ services }: Call, name: string): Promise<ProjectRecord | EmptyProject> {
  const project = await findAnyProject(services, name);
  if (!project) throw notFound(`Project ${name} doesn't exist.`);
  return project;
}

/** With no version, a project has no flows. */
export async function currentProject(call: Call, name: string): Promise<ProjectRecord | undefined> {
  await awaitPromised(call.services, name);
  const project = await anyProject(call, name);
  return 'flows' in project ? project : undefined;
}

/** Every answer from /manager names its project. */
export async function managedProject(call: Call): Promise<string> {
  const name = call.params.text('project');
  call.known.project = name;
  await anyProject(call, name);
  call.known.projectId = await numberOf(call.services.store, 'project', name);
  return name;
}

export async function currentFlow(call: Call, name: string, flow: string): Promise<FlowGraph> {
  const project = await currentProject(call, name);
  if (!project) throw notFound(`Project "${name}" has no flow "${flow}". Nothing has been uploaded to it.`);
  return call.services.flows.get({ project: name, spec: flowOf(project, flow).spec });
}

export async function execution({ services, params }: Call): Promise<Pass> {
  const execid = params.number('execid');
  const run = await nameOfNumber(services.store, 'run', execid);
  if (run === undefined) throw notFound(`Cannot find execution '${execid}'`);
  return readPass(services, run);
}
