import { sortableIds } from '../model/ids.js';
import type { Cancel } from '../ports/clock.js';
import type { Ports } from '../ports/index.js';
import { FlowCache } from '../store/projects.js';
import { Site } from './pools/site.js';

/** Tells this process at once that a run's header has changed. Other processes find out when they next read it. */
export class RunChanges {
  private readonly listeners = new Map<string, Set<() => void>>();

  listen(run: string, listener: () => void): Cancel {
    const listeners = this.listeners.get(run) ?? new Set();
    this.listeners.set(run, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.listeners.delete(run);
    };
  }

  announce(run: string): void {
    for (const listener of this.listeners.get(run) ?? []) listener();
  }
}

/** The ports, and what one process keeps on top of them. */
export interface Services extends Ports {
  flows: FlowCache;
  changes: RunChanges;
  /** Set where jobs with a pool run. */
  site: Site | undefined;
  /** A unique id that sorts by time. */
  newId(): string;
}

export function createServices(ports: Ports): Services {
  return {
    ...ports,
    flows: new FlowCache(ports.blobs),
    changes: new RunChanges(),
    site: ports.host && new Site(ports.host),
    newId: sortableIds(() => ports.clock.now(), ports.random),
  };
}
