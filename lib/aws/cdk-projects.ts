import pMap from 'p-map';
import { awaitEnd } from '../control/await-end.js';
import { killRun } from '../control/controls.js';
import { removeProject } from '../deploy/delete-project.js';
import { activateVersion, storeSpec } from '../deploy/register.js';
import { Refusal } from '../model/errors.js';
import { sha256 } from '../model/ids.js';
import type { ProjectRecord } from '../model/records.js';
import type { Manifest } from '../model/spec.js';
import { holdCode } from '../retention/code-hold.js';
import type { Services } from '../runtime/services.js';
import { bundleKey, findProject } from '../store/projects.js';
import { unfinishedRuns } from '../store/runs.js';

const FLOWS_AT_ONCE = 8;

/** How long clean-up jobs get when their project is removed, and then how long force may take. */
const CLEAN_UP_MS = 5 * 60_000;
const FORCE_MS = 3 * 60_000;

/** The properties of the custom resource that stands for a project in a stack. */
export interface ProjectResource {
  Project: string;
  Runner: string;
  /** CDK's asset bucket, and the project's two keys in it. */
  AssetBucket: string;
  Bundle: string;
  Manifest: string;
  /** The state machines' ARNs, in the order of the manifest's flows. */
  Machines: string[];
}

/** Makes what CloudFormation has just deployed the project's current version. */
export async function activateResource(
  services: Services,
  resource: ProjectResource,
  readAsset: (key: string) => Promise<Buffer>,
): Promise<ProjectRecord> {
  const { blobs } = services;
  const { Project: name, Runner: runner, Machines: machines } = resource;
  const zip = await readAsset(resource.Bundle);
  const bundle = sha256(zip);
  await holdCode(services, name);
  await blobs.put(bundleKey(name, bundle), zip);
  const manifest: Manifest = JSON.parse((await readAsset(resource.Manifest)).toString());
  const flows = await pMap(
    manifest.flows,
    async (flow, at) => ({
      name: flow.name,
      spec: await storeSpec(blobs, name, flow),
      machine: machines[at] as string,
    }),
    { concurrency: FLOWS_AT_ONCE },
  );
  return activateVersion(services, { name, owner: 'cdk', bundle, runner, flows, registeredBy: 'CDK' });
}

async function endRun(services: Services, id: string): Promise<void> {
  for (const force of [false, true]) {
    await killRun(services, id, { force }).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
    });
    if ((await awaitEnd(services, id, force ? FORCE_MS : CLEAN_UP_MS)).ended) return;
  }
}

/** The project's function is about to go, so its runs are killed while they can still end. Its history stays. */
export async function retireResource(services: Services, { Project: name, Runner }: ProjectResource): Promise<void> {
  const project = (await findProject(services.store, name))?.data;
  // The resource may never have been created, as when the name was taken by a project of the API.
  if (project?.owner !== 'cdk' || project.runner !== Runner) return;
  // With no flows nothing more can be launched, and no schedule is left.
  await activateVersion(services, { ...project, flows: [] });
  await Promise.all((await unfinishedRuns(services.store, name)).map((id) => endRun(services, id)));
  await removeProject(services, name, 'cdk');
}
