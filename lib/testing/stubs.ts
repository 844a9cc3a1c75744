import { invalid, notFound } from '../model/errors.js';
import { type FlowSpec, flowSpec, type JobSpec } from '../model/spec.js';
import { suggest } from '../model/suggest.js';
import { type PlacedJob, ProjectCode, placeJobs } from '../sandbox/entries/project.js';
import { type AnyFlow, DECLARED } from '../sdk/flow.js';
import type { Job } from '../sdk/options.js';

export type Functions = Record<string, (...args: never[]) => unknown>;

const PLAIN_JOB_FIELDS = Object.keys(flowSpec.shape.jobs.element.options[0].shape);

/** One flow's code, with some of its functions replaced. The flow's own objects are never changed. */
export class StubbedCode extends ProjectCode {
  private readonly jobs: PlacedJob[];
  private readonly stubs = new Map<string, { whole: boolean; functions: Functions }>();

  constructor(private readonly tested: AnyFlow) {
    super([tested]);
    this.jobs = [...placeJobs(tested[DECLARED])];
  }

  override job(flow: string, name: string): PlacedJob {
    const placed = super.job(flow, name);
    const options = { ...placed.declaration.options, ...this.stubs.get(name)?.functions };
    return { ...placed, declaration: { ...placed.declaration, options } };
  }

  /** The job's full name. */
  nameOf(job: Job | string): string {
    const names = this.placesOf(job).map(({ name }) => name);
    if (names.length === 1) return names[0] as string;
    throw invalid(`That job is embedded more than once. Name one of "${names.join('", "')}".`);
  }

  /** A function stands in for the whole job, whatever its kind; an object, for those of its functions that it names. */
  stub(job: Job | string, replacement: Functions[string] | Functions | undefined): void {
    for (const { name, declaration } of this.placesOf(job)) {
      const own = Object.keys(declaration.options).filter((key) => typeof declaration.options[key] === 'function');
      const unknown =
        typeof replacement === 'object' &&
        Object.keys(replacement).find((key) => !own.includes(key) || typeof replacement[key] !== 'function');
      if (unknown)
        throw invalid(
          `Job "${name}" has no function "${unknown}" to stub with a function. To give it an output, write stub(job, () => output).`,
        );
      if (replacement === undefined) this.stubs.delete(name);
      else if (typeof replacement === 'function')
        this.stubs.set(name, { whole: true, functions: { run: replacement } });
      else this.stubs.set(name, { whole: false, functions: replacement });
    }
  }

  /** The flow with each job that is stubbed as a whole made a plain one, which needs no secret that is not given. */
  applyTo(flow: FlowSpec, secrets: Record<string, string>): FlowSpec {
    const isReplaced = (name: string | undefined): boolean => this.stubs.get(name ?? '')?.whole === true;
    const isHidden = (job: PlacedJob | undefined): boolean =>
      job?.enclosing !== undefined && (isReplaced(job.enclosing.name) || isHidden(job.enclosing));
    const plain = (job: JobSpec): JobSpec =>
      ({
        ...Object.fromEntries(Object.entries(job).filter(([field]) => PLAIN_JOB_FIELDS.includes(field))),
        kind: 'job',
        pool: undefined,
        secrets: job.secrets?.filter((name) => Object.hasOwn(secrets, name)),
      }) as JobSpec;
    const jobs = flow.jobs.filter(({ name }) => !isHidden(this.job(flow.name, name)));
    return { ...flow, jobs: jobs.map((job) => (isReplaced(job.name) ? plain(job) : job)) };
  }

  private placesOf(job: Job | string): PlacedJob[] {
    const places = this.jobs.filter(({ name, declaration }) => name === job || declaration === job);
    if (places.length > 0) return places;
    const name = typeof job === 'string' ? job : job?.name;
    const advice =
      typeof job === 'string'
        ? suggest(
            job,
            this.jobs.map((each) => each.name),
          )
        : 'It belongs to another flow.';
    throw notFound(`Flow "${this.tested.name}" has no job "${name}". ${advice}`);
  }
}
