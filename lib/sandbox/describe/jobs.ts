import type { JobSpec } from '../../model/spec.js';
import type { Declaration } from '../../sdk/flow.js';
import type { Pool } from '../../sdk/pool.js';
import { shellLine } from '../entries/job.js';
import { embeddedBy, isInside, type PlacedJob, parentsOf } from '../entries/project.js';
import { describeChunks } from './chunks.js';
import { describeFanOut } from './fan-out.js';
import type { OptionReader } from './options.js';
import { describePlacement } from './pools.js';

type Defaults = Pick<JobSpec, 'retries' | 'retryDelay' | 'killGrace' | 'failover' | 'secrets'>;

const isText = (value: unknown): boolean => typeof value === 'string';

function describeCommand(options: OptionReader): object {
  const command = options.raw('command');
  const env = options.raw('env') ?? {};
  const argv = typeof command === 'string' ? shellLine(command) : command;
  if (typeof argv !== 'function' && (!Array.isArray(argv) || argv.length === 0 || command === '')) {
    options.report(
      "command must be a list such as ['echo', 'done'], a line of shell, or a function that returns a list.",
    );
  }
  const isFixed =
    Array.isArray(argv) && argv.every(isText) && typeof env === 'object' && Object.values(env).every(isText);
  return isFixed && argv.length > 0 ? { line: { argv, env } } : {};
}

function describeEmbed(options: OptionReader, job: PlacedJob): object {
  options.raw('flow');
  const inner = embeddedBy(job);
  if (!inner) options.report('it must be given a flow to embed.');
  else if (isInside(job, inner)) options.report(`it makes a cycle: flow "${inner.name}" would hold itself.`);
  return { flow: inner?.name ?? job.name };
}

/** The part of a spec that only one kind of job has. */
const OWN_OPTIONS: Record<Declaration['kind'], (options: OptionReader, job: PlacedJob) => object> = {
  job: (options) => {
    options.hasFunction('run', 'required');
    return {};
  },
  command: describeCommand,
  embed: describeEmbed,
  chunks: describeChunks,
  fanOut: describeFanOut,
};

function parentNames(options: OptionReader, { declaration, flow, enclosing }: PlacedJob): string[] {
  const after = options.raw('after');
  if (after !== undefined && (typeof after !== 'object' || flow.jobs.includes(after as Declaration))) {
    options.report('after must be an object or a list of jobs, as in after: { load } or after: [load].');
    return [];
  }
  return parentsOf(declaration).flatMap(([key, parent]) => {
    const name = typeof parent === 'string' ? parent : flow.jobs.find((job) => job === parent)?.name;
    if (name !== undefined) return enclosing ? `${enclosing.name}:${name}` : name;
    const why =
      parent === undefined
        ? 'it is undefined here; declare it before this job, and check for a cycle'
        : `it is not a job of flow "${flow.name}"`;
    options.report(`unknown dependency "${key}": ${why}.`);
    return [];
  });
}

/** Returns a job's spec, and the defaults that it hands to the jobs inside it. */
export function describeJob(
  options: OptionReader,
  job: PlacedJob,
  pools: readonly Pool[],
  inherited: Defaults = {},
): { spec: JobSpec; defaults: Defaults } {
  const { kind } = job.declaration;
  const secrets = [inherited.secrets, options.value<string[]>('secrets')].filter((names) => names !== undefined);
  const defaults: Defaults = {
    retries: options.value('retries') ?? inherited.retries,
    retryDelay: options.duration('retryDelay') ?? inherited.retryDelay,
    killGrace: options.duration('killGrace') ?? inherited.killGrace,
    failover: options.value('failover') ?? inherited.failover,
    secrets: secrets.length > 0 ? [...new Set(secrets.flat())] : undefined,
  };
  const spec = {
    kind,
    name: job.name,
    within: job.enclosing?.name,
    after: parentNames(options, job),
    ...(kind === 'embed' ? { secrets: defaults.secrets } : defaults),
    timeout: options.duration('timeout'),
    when: options.hasFunction('when', 'optional') || undefined,
    always: options.value('always'),
    allowStartIfComplete: options.value('allowStartIfComplete'),
    startLimit: options.value('startLimit'),
    ...describePlacement(options, job, pools),
    ...OWN_OPTIONS[kind](options, job),
  };
  options.refuseOthers();
  return { spec: spec as JobSpec, defaults };
}
