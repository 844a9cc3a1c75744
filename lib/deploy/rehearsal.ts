import { isDeepStrictEqual } from 'node:util';
import { FlowGraph } from '../model/graph.js';
import type { ProjectRecord } from '../model/records.js';
import type { Blobs } from '../ports/blobs.js';
import type { Item, Key, Store } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { FlowCache, getProject, projectKey } from '../store/projects.js';
import { encodeSpec, type Registration } from './register.js';

class UnstoredFlows extends FlowCache {
  constructor(
    blobs: Blobs,
    private readonly unstored: ReadonlyMap<string, FlowGraph>,
  ) {
    super(blobs);
  }

  override get(flow: { project: string; spec: string }): FlowGraph | Promise<FlowGraph> {
    return this.unstored.get(flow.spec) ?? super.get(flow);
  }
}

function readingAsCurrent(store: Store, project: ProjectRecord): Store {
  const refuse = (): Promise<never> => Promise.reject(new Error('A dry run tried to write.'));
  return {
    async get<T>(key: Key) {
      const item = await store.get<T>(key);
      return isDeepStrictEqual(key, projectKey(project.name)) ? ({ ...item, data: project } as Item<T>) : item;
    },
    getMany: (keys) => store.getMany(keys),
    query: (query) => store.query(query),
    write: refuse,
    writeMany: refuse,
  };
}

/**
 * Services for a dry run: they read as if this code were its project's current version, and cannot write.
 * The sandbox must have the bundle already, as it has after loading the project.
 */
export async function asIfRegistered(
  services: Services,
  { name, manifest, bundle }: Pick<Registration, 'name' | 'manifest' | 'bundle'>,
): Promise<Services> {
  const current = await getProject(services.store, name);
  const graphs = new Map<string, FlowGraph>();
  const flows = manifest.flows.map((flow) => {
    const { text, digest } = encodeSpec(flow);
    graphs.set(digest, new FlowGraph(JSON.parse(text)));
    return { name: flow.name, spec: digest, machine: '' };
  });
  const isSame = bundle.digest === current.bundle && current.flows.every(({ spec }) => graphs.has(spec));
  const project = isSame ? current : { ...current, bundle: bundle.digest, flows, version: current.version + 1 };
  return {
    ...services,
    store: readingAsCurrent(services.store, project),
    flows: new UnstoredFlows(services.blobs, graphs),
  };
}
