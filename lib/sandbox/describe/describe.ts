import { type Problem, problemAt } from '../../model/errors.js';
import { LIMITS, tooManyJobs } from '../../model/limits.js';
import type { FlowSpec, JobSpec, Manifest } from '../../model/spec.js';
import { suggest } from '../../model/suggest.js';
import type { FlowDeclaration } from '../../sdk/flow.js';
import { type PlacedJob, placeJobs } from '../entries/project.js';
import type { EntryScope } from '../entries/scope.js';
import { describeJob } from './jobs.js';
import { OptionReader } from './options.js';
import { checkedPools, describePoolTasks } from './pools.js';
import { describeAlerts, describeSchedules, scheduleParamProblems } from './schedules.js';

interface ZodObject {
  shape?: object;
  toJSONSchema?(options: object): Record<string, unknown>;
}

function describeParams(options: OptionReader, jobs: PlacedJob[]): Pick<FlowSpec, 'params' | 'identity'> {
  const schema = options.raw('params') as ZodObject | undefined;
  const identity = options.value<string[]>('identity');
  if (schema === undefined) return { identity, params: jobs.some(({ flow }) => flow.options.params) ? {} : undefined };
  if (!schema?.shape) {
    options.report('params must be a zod object, as in z.object({ date: z.iso.date() }).');
    return {};
  }
  const names = Object.keys(schema.shape);
  for (const name of Array.isArray(identity) ? identity : []) {
    if (!names.includes(name))
      options.report(`identity names "${name}", which is not a parameter. ${suggest(String(name), names)}`);
  }
  return { identity, params: schema.toJSONSchema?.({ io: 'input', unrepresentable: 'any' }) ?? {} };
}

function describeFlow(scope: EntryScope, flow: FlowDeclaration, problems: Problem[]): FlowSpec {
  const { locate } = scope;
  const source = locate(flow.origin);
  const placed: PlacedJob[] = [];
  for (const job of placeJobs(flow)) {
    // Nested embeds multiply, so counting stops long before memory would.
    if (placed.push(job) > 100 * LIMITS.jobsPerFlow) break;
  }
  if (placed.length > LIMITS.jobsPerFlow) problems.push(problemAt(source, tooManyJobs(flow.name, placed.length)));

  const pools = checkedPools(scope, flow, placed, problems);
  const defaults = new Map<PlacedJob | undefined, ReturnType<typeof describeJob>['defaults']>();
  const jobs = placed.slice(0, placed.length > LIMITS.jobsPerFlow ? 1 : undefined).map((job): JobSpec => {
    const at = locate(job.declaration.origin);
    const reader = new OptionReader(job.declaration.options, (message) =>
      problems.push(problemAt(at, `Job "${job.name}": ${message}`)),
    );
    const described = describeJob(reader, job, pools, defaults.get(job.enclosing));
    defaults.set(job, described.defaults);
    return { ...described.spec, source: at };
  });

  const options = new OptionReader(flow.options, (message) =>
    problems.push(problemAt(source, `Flow "${flow.name}": ${message}`)),
  );
  const spec: FlowSpec = {
    name: flow.name,
    description: options.value('description'),
    failureAction: options.value('failureAction'),
    maxParallel: options.value('maxParallel'),
    restartable: options.value('restartable'),
    ...describeParams(options, placed),
    ...describeAlerts(options),
    ...describePoolTasks(options, placed, pools),
    schedules: describeSchedules(scope, flow, problems),
    jobs,
    source,
  };
  options.refuseOthers();
  return spec;
}

/** Turns a project's declarations into plain data. No job runs. */
export async function describe(
  scope: EntryScope,
  _input?: undefined,
): Promise<{ manifest: Manifest; problems: Problem[] }> {
  const problems: Problem[] = [];
  const flows = scope.project.flows.map((flow) => describeFlow(scope, flow, problems));
  const secrets = [...new Set(flows.flatMap(({ jobs }) => jobs.flatMap((job) => job.secrets ?? [])))];
  const manifest = { flows: secrets.length > 0 ? flows.map((flow) => ({ ...flow, projectSecrets: secrets })) : flows };
  const plain: Manifest = JSON.parse(JSON.stringify(manifest));
  for (const flow of plain.flows) problems.push(...(await scheduleParamProblems(scope, flow)));
  return { manifest: plain, problems };
}
