import { overrideKey } from '../../azkaban/files/flatten.js';
import { OVERRIDES_FILE, overridesIn } from '../../azkaban/files/project.js';
import { readZip } from '../../azkaban/files/zip.js';
import { submitRegistration } from '../../deploy/registrations.js';
import { type Problem, refuseOnErrors } from '../../model/errors.js';
import { ownName } from '../../model/graph.js';
import type { ProjectRecord } from '../../model/records.js';
import type { JobSpec } from '../../model/spec.js';
import { loadAzkabanFiles } from '../../project/azkaban.js';
import type { Services } from '../../runtime/services.js';
import type { Files } from '../../sandbox/bundles.js';
import { readBlob } from '../../store/payloads.js';
import { bundleKey } from '../../store/projects.js';

export interface Submitted {
  /** Of the registration. */
  id: string;
  warnings: Problem[];
}

async function submit(services: Services, name: string, read: () => Promise<Files>, by: string): Promise<Submitted> {
  const { manifest, bundle, problems } = await loadAzkabanFiles(name, read);
  refuseOnErrors('InvalidProject', problems);
  const { id } = await submitRegistration(services, { name, manifest, bundle, by });
  return { id, warnings: problems };
}

/** Checks a zip and files it for registration. If it is refused, the current version stays. */
export function submitZip(services: Services, project: string, zip: Uint8Array, by: string): Promise<Submitted> {
  return submit(services, project, () => readZip(zip), by);
}

/** Files a version in which one job has other properties. Runs that have begun keep theirs. */
export function submitOverride(
  services: Services,
  { name, bundle }: ProjectRecord,
  job: JobSpec,
  properties: Record<string, string>,
  by: string,
): Promise<Submitted> {
  const read = async (): Promise<Files> => {
    const files = await readZip(await readBlob(services.blobs, bundleKey(name, bundle)));
    const overrides = { ...overridesIn(files), [overrideKey(ownName(job), job.source)]: properties };
    return { ...files, [OVERRIDES_FILE]: Buffer.from(JSON.stringify(overrides)) };
  };
  return submit(services, name, read, by);
}
