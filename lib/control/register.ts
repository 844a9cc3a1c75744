import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { compile } from '../compiler/compile.js';
import { conflict } from '../model/errors.js';
import { FlowGraph } from '../model/graph.js';
import { sha256 } from '../model/ids.js';
import type { ProjectRecord } from '../model/records.js';
import type { FlowSpec, Manifest } from '../model/spec.js';
import type { Blobs } from '../ports/blobs.js';
import { ABSENT } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { bundleKey, findProject, putProject, specKey } from '../store/projects.js';

const FLOWS_AT_ONCE = 8;

export interface Registration {
  name: string;
  /** One that `checkManifest` has passed. */
  manifest: Manifest;
  /** With no `zip`, it is in the blob store already. */
  bundle: { digest: string; zip?: Uint8Array };
  path?: string | undefined;
  by: string;
}

async function putOnce(blobs: Blobs, key: string, content: Uint8Array | string): Promise<void> {
  if (!(await blobs.has(key))) await blobs.put(key, content);
}

/** Returns the digest that names the spec. */
export async function storeSpec(blobs: Blobs, project: string, flow: FlowSpec): Promise<string> {
  const text = JSON.stringify(flow);
  const digest = sha256(text);
  await putOnce(blobs, specKey(project, digest), text);
  return digest;
}

export type ProjectVersion = Omit<ProjectRecord, 'version' | 'registeredAt'>;

/** The one write that users see: until it, they have the old version whole. The same content makes no new version. */
export async function activateVersion({ store, clock }: Services, next: ProjectVersion): Promise<ProjectRecord> {
  for (;;) {
    const before = await findProject(store, next.name);
    const current = before?.data;
    if (current && current.owner !== next.owner) {
      throw conflict(
        'OwnedElsewhere',
        `Project "${next.name}" is deployed through ${current.owner === 'cdk' ? 'CDK' : 'the API'}. Change it there, or pick another name.`,
      );
    }
    if (
      current?.bundle === next.bundle &&
      current.runner === next.runner &&
      current.path === next.path &&
      isDeepStrictEqual(current.flows, next.flows)
    )
      return current;
    const project = { ...next, version: (current?.version ?? 0) + 1, registeredAt: clock.now() };
    if (await store.write(putProject(project, before?.version ?? ABSENT))) return project;
  }
}

/** Stores a project, compiles its flows, creates their machines and makes it the current version. Safe to repeat. */
export async function registerProject(
  services: Services,
  { name, manifest, bundle, path, by }: Registration,
): Promise<ProjectRecord> {
  const { blobs, machines } = services;
  const deploy = async (flow: FlowSpec): Promise<ProjectRecord['flows'][number]> => {
    const definition = compile(new FlowGraph(flow), { ...machines.target, project: name });
    const [spec, machine] = await Promise.all([
      storeSpec(blobs, name, flow),
      machines.publish(name, flow.name, definition),
    ]);
    return { name: flow.name, spec, machine };
  };
  const [flows] = await Promise.all([
    pMap(manifest.flows, deploy, { concurrency: FLOWS_AT_ONCE }),
    bundle.zip && putOnce(blobs, bundleKey(name, bundle.digest), bundle.zip),
  ]);
  return activateVersion(services, {
    name,
    owner: 'api',
    bundle: bundle.digest,
    runner: machines.target.runner,
    flows,
    path,
    registeredBy: by,
  });
}
