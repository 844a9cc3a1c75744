import { parseDuration } from '../../model/duration.js';
import { type Problem, problemAt } from '../../model/errors.js';
import type { FlowSpec } from '../../model/spec.js';
import type { FlowDeclaration } from '../../sdk/flow.js';
import { isPool, type Placement, POOL, type Pool } from '../../sdk/pool.js';
import type { PlacedJob } from '../entries/project.js';
import type { EntryScope } from '../entries/scope.js';
import { flowsOf, poolsAround } from '../pools/declared.js';
import { OptionReader } from './options.js';

const FILE_OPTIONS = ['inputFiles', 'outputFiles'] as const;

function checkPoolOption(options: OptionReader, name: string): void {
  const value = options.raw(name);
  if (value !== undefined && value !== false && !isPool(value) && (typeof value !== 'string' || value === ''))
    options.report(`${name} must be a pool's name, what pool() returned, or false for Lambda.`);
}

function checkPlacement(options: OptionReader): void {
  checkPoolOption(options, 'pool');
  options.duration('queueTimeout');
  if (!['undefined', 'boolean'].includes(typeof options.raw('spot'))) options.report('spot must be true or false.');
}

function checkTask(options: OptionReader, name: string): void {
  const task = options.raw(name);
  const isCommand = (typeof task === 'string' || Array.isArray(task)) && task.length > 0;
  if (task !== undefined && !isCommand && typeof task !== 'function')
    options.report(`${name} must be a line of shell, a list such as ['./set-up.sh'], or a function.`);
}

/** The nearest setting: the job's, its flow's, then those around the embedded flow that holds it. */
function nearest<Key extends keyof Placement>(job: PlacedJob | undefined, key: Key): Placement[Key] {
  return (
    job && ((job.declaration.options as Placement)?.[key] ?? job.flow.options?.[key] ?? nearest(job.enclosing, key))
  );
}

const nameOf = (pool: Placement['pool']): string | false | undefined => (isPool(pool) ? pool.name : pool);

/** The part of a job's spec that says where it runs. `pools` are those that the project has declared. */
export function describePlacement(options: OptionReader, job: PlacedJob, pools: readonly Pool[]): object {
  const { kind, broadcast } = job.declaration;
  checkPlacement(options);
  if (kind === 'embed') return {};
  const pool = nameOf(nearest(job, 'pool') ?? pools.find((one) => one[POOL].options?.default)) || undefined;
  if (kind === 'fanOut') checkPoolOption(options, 'coordinatorPool');
  const coordinatorPool = kind === 'fanOut' ? nameOf(options.raw('coordinatorPool') as Placement['pool']) : undefined;
  const files = kind === 'job' || kind === 'command' ? FILE_OPTIONS.filter((name) => options.raw(name)) : [];
  for (const name of files) {
    if (!['object', 'function'].includes(typeof options.raw(name)))
      options.report(`${name} must be an object, or a function that returns one.`);
  }
  const [needy] = broadcast ? ['a broadcast'] : files;
  if (needy && !pool) options.report(`${needy} needs a pool. In local mode any name will do.`);
  if (!pool && !coordinatorPool) return {};
  const declared = pools.find(({ name }) => name === (pool ?? coordinatorPool))?.[POOL].options;
  return {
    pool,
    coordinatorPool,
    queueTimeout: parseDuration(nearest(job, 'queueTimeout') ?? declared?.queueTimeout),
    spot: nearest(job, 'spot') === false ? false : undefined,
    broadcast,
    ...Object.fromEntries(files.map((name) => [name, true])),
  };
}

export function describePoolTasks(
  options: OptionReader,
  jobs: readonly PlacedJob[],
  pools: readonly Pool[],
): Pick<FlowSpec, 'poolTasks'> {
  checkPlacement(options);
  for (const name of ['prepare', 'release']) checkTask(options, name);
  const has = (name: 'prepare' | 'release'): boolean => flowsOf(jobs).some((flow) => flow.options?.[name]);
  const start = pools.filter((pool) => pool[POOL].options?.start).map(({ name }) => name);
  const poolTasks = { start, prepare: has('prepare'), release: has('release') };
  return start.length > 0 || poolTasks.prepare || poolTasks.release ? { poolTasks } : {};
}

/** The pools that a flow can see, each checked. A problem is reported once, however many flows meet it. */
export function checkedPools(
  { project, locate }: EntryScope,
  flow: FlowDeclaration,
  jobs: readonly PlacedJob[],
  problems: Problem[],
): Pool[] {
  const pools = poolsAround(project, flow, jobs);
  for (const [at, pool] of pools.entries()) {
    const { options: given, origin } = pool[POOL];
    const report = (text: string): void => {
      const problem = problemAt(locate(origin), `Pool "${pool.name}": ${text}`);
      if (!problems.some(({ message }) => message === problem.message)) problems.push(problem);
    };
    const options = new OptionReader(given, report);
    const earlier = pools.slice(0, at);
    checkTask(options, 'start');
    options.duration('queueTimeout');
    if (earlier.some(({ name }) => name === pool.name)) report('it is declared twice.');
    const rival = earlier.find((other) => other[POOL].options?.default);
    if (options.value('default') && rival) report(`pool "${rival.name}" is the default already.`);
    if (options.value('default') && !project.pools.includes(pool))
      report('the entry file must export a pool that is the default.');
    options.refuseOthers();
  }
  return pools;
}
