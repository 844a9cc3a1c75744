import { notFound } from './errors.js';
import { nameKey } from './ids.js';
import type { FlowSpec, JobSpec } from './spec.js';
import { suggest } from './suggest.js';

/** A job with its links resolved. `index` is its place in the flow's list, and names it in keys and events. */
export interface JobNode {
  readonly index: number;
  readonly name: string;
  readonly spec: JobSpec;
  readonly parents: JobNode[];
  readonly children: JobNode[];
  /** The embedded flow that holds this job. */
  enclosing: JobNode | undefined;
  /** The jobs directly inside, if this is an embedded flow. */
  readonly members: JobNode[];
}

/** A flow whose names are known to resolve: see `checkFlow`. */
export class FlowGraph {
  readonly jobs: readonly JobNode[];
  readonly topLevel: readonly JobNode[];
  /** Stands for the flow's name in keys. */
  readonly key: string;
  /** Identifies the jobs and their order. A machine serves any version of the flow that has its shape. */
  readonly shape: string;
  private readonly byName: Map<string, JobNode>;

  constructor(readonly spec: FlowSpec) {
    this.key = nameKey(spec.name);
    this.shape = nameKey(JSON.stringify(spec.jobs.map((job) => [job.name, job.kind, job.after, Boolean(job.retries)])));
    this.jobs = spec.jobs.map((job, index) => ({
      index,
      name: job.name,
      spec: job,
      parents: [],
      children: [],
      enclosing: undefined,
      members: [],
    }));
    this.byName = new Map(this.jobs.map((job) => [job.name, job]));
    for (const job of this.jobs) {
      for (const parent of job.spec.after.map((name) => this.named(name))) {
        job.parents.push(parent);
        parent.children.push(job);
      }
      if (job.spec.within === undefined) continue;
      job.enclosing = this.named(job.spec.within);
      job.enclosing.members.push(job);
    }
    this.topLevel = this.jobs.filter((job) => !job.enclosing);
  }

  find(name: string): JobNode | undefined {
    return this.byName.get(name);
  }

  named(name: string): JobNode {
    const job = this.find(name);
    if (job) return job;
    throw notFound(`Flow "${this.spec.name}" has no job "${name}". ${suggest(name, [...this.byName.keys()])}`);
  }

  at(index: number): JobNode {
    const job = this.jobs[index];
    if (!job) throw new RangeError(`Flow "${this.spec.name}" has no job number ${index}`);
    return job;
  }
}

/** The embedded flows around a job, innermost first. */
export function enclosingFlows(job: JobNode): JobNode[] {
  return job.enclosing ? [job.enclosing, ...enclosingFlows(job.enclosing)] : [];
}

/** Whether the job is clean-up, or part of it, which neither a failure elsewhere nor a kill stops. */
export function isCleanUp(job: JobNode): boolean {
  return job.spec.always === true || (job.enclosing !== undefined && isCleanUp(job.enclosing));
}

/** The name as its own flow knows it, without the embedded flows around it. */
export function ownName({ name, within }: Pick<JobSpec, 'name' | 'within'>): string {
  return within === undefined ? name : name.slice(within.length + 1);
}

/** A job and, if it is an embedded flow, every job inside it. */
export function withMembers(job: JobNode): JobNode[] {
  return [job, ...job.members.flatMap(withMembers)];
}

/** The jobs of one flow, each after its parents. */
export function inOrder(siblings: readonly JobNode[]): JobNode[] {
  const ordered = new Set<JobNode>();
  const add = (job: JobNode): void => {
    if (ordered.has(job)) return;
    job.parents.forEach(add);
    ordered.add(job);
  };
  siblings.forEach(add);
  return [...ordered];
}

/** The given jobs and all that rests on them: later jobs, the jobs inside those, and the embedded flows around them. */
export function withDependents(jobs: Iterable<JobNode>): Set<JobNode> {
  const reached = new Set<JobNode>();
  const entered = new Set<JobNode>();
  const enter = (job: JobNode): void => {
    if (entered.has(job)) return;
    entered.add(job);
    job.members.forEach(enter);
    leave(job);
  };
  const leave = (job: JobNode): void => {
    if (reached.has(job)) return;
    reached.add(job);
    job.children.forEach(enter);
    if (job.enclosing) leave(job.enclosing);
  };
  for (const job of jobs) job.members.length > 0 ? leave(job) : enter(job);
  return reached;
}

/** All that must end before a job may begin: its ancestors, and those of the embedded flows around it. */
export function precedingJobs(job: JobNode): Set<JobNode> {
  const preceding = new Set([job, ...enclosingFlows(job)].flatMap(({ parents }) => parents));
  for (const { parents } of preceding) for (const parent of parents) preceding.add(parent);
  return preceding;
}
