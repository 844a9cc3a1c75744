import { JobError } from '../../model/errors.js';
import { type AnyFlow, DECLARED, type Declaration, type FlowDeclaration, isFlow } from '../../sdk/flow.js';
import { isPool, type Pool } from '../../sdk/pool.js';

/** A declaration at one place in a flow. A flow that is embedded twice puts each of its jobs in two places. */
export interface PlacedJob {
  name: string;
  declaration: Declaration;
  /** The flow that declared it, whose schema its parameters go through. */
  flow: FlowDeclaration;
  enclosing: PlacedJob | undefined;
}

/** Lists a flow's jobs with those of its embedded flows. It does not enter a flow from within itself. */
export function* placeJobs(flow: FlowDeclaration, enclosing?: PlacedJob): Generator<PlacedJob> {
  for (const declaration of flow.jobs) {
    const job = {
      name: enclosing ? `${enclosing.name}:${declaration.name}` : declaration.name,
      declaration,
      flow,
      enclosing,
    };
    yield job;
    const inner = embeddedBy(job);
    if (inner && !isInside(job, inner)) yield* placeJobs(inner, job);
  }
}

export function embeddedBy({ declaration }: PlacedJob): FlowDeclaration | undefined {
  const inner = declaration.options?.flow;
  return declaration.kind === 'embed' && isFlow(inner) ? inner[DECLARED] : undefined;
}

export function isInside(job: PlacedJob | undefined, flow: FlowDeclaration): boolean {
  return job !== undefined && (job.flow === flow || isInside(job.enclosing, flow));
}

/** A job's `after`, as keys of `ctx.inputs` with what was given for each. */
export function parentsOf({ options }: Declaration): [key: string, parent: unknown][] {
  const { after = {} } = options;
  if (!Array.isArray(after)) return Object.entries(after ?? {});
  return after.map((parent: Declaration | string | undefined, at) => [
    typeof parent === 'string' ? parent : (parent?.name ?? String(at)),
    parent,
  ]);
}

/** The flows that a project's entry file exports. */
export class ProjectCode {
  readonly flows: FlowDeclaration[];
  readonly pools: Pool[];
  private readonly placed = new Map<string, Map<string, PlacedJob>>();

  constructor(exported: object) {
    // A default export or a list may hold flows too, as when they are made in a loop.
    const values = Object.values(exported).flatMap((value) => (Array.isArray(value) ? value : [value]));
    this.pools = [...new Set(values.filter(isPool))];
    this.flows = [...new Set<AnyFlow>(values.filter(isFlow))].map((flow) => flow[DECLARED]);
  }

  flow(name: string): FlowDeclaration {
    return this.flows.find((flow) => flow.name === name) ?? changedSinceLoad(`flow "${name}"`);
  }

  job(flow: string, name: string): PlacedJob {
    let jobs = this.placed.get(flow);
    if (!jobs) {
      jobs = new Map([...placeJobs(this.flow(flow))].map((job) => [job.name, job]));
      this.placed.set(flow, jobs);
    }
    return jobs.get(name) ?? changedSinceLoad(`job "${name}"`);
  }
}

function changedSinceLoad(what: string): never {
  const message = `The project's code no longer declares the ${what}. Flows and job names must not depend on the time, the environment or files.`;
  throw new JobError('FlowChanged', message, { permanent: true });
}
