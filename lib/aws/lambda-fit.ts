import { formatDuration } from '../model/duration.js';
import { type Problem, problemAt } from '../model/errors.js';
import type { JobSpec, Manifest } from '../model/spec.js';

const LONGEST_INVOCATION_MS = 15 * 60_000;

/** Programs that batch jobs often call, and that Lambda's Node.js image is not known to have. */
const ABSENT_PROGRAMS =
  /^(python[\d.]*|pip3?|java|scala|mvn|gradle|perl|ruby|php|Rscript|go|git|ssh|scp|sftp|rsync|curl|wget|tar|zip|unzip|gzip|gunzip|find|xargs|ps|jq|make|sudo|docker|kubectl|aws|gcloud|gsutil|psql|pg_dump|mysql|mysqldump|sqlplus|sqlite3|hadoop|hdfs|yarn|hive|beeline|pig|sqoop|spark-[\w-]+|dbt)$/;

/** Azkaban's job types that need nothing but a shell. */
const PLAIN_TYPES = ['command', 'noop', 'flow'];

export interface RunnerFacts {
  timeoutMs?: number | undefined;
  /** A layer may bring any program. */
  hasLayers?: boolean;
}

/** The first word of each command in a script, as far as that can be told without running it. */
function programsIn(script: string): string[] {
  const unquoted = script
    .replace(/^\s*(?:\S*\/)?(?:ba)?sh\s+-\w*c\s+(["'])(.*)\1\s*$/s, '$2')
    .replace(/'[^']*'|"[^"]*"/g, '_');
  return unquoted.split(/[\n;&|(`]/).flatMap((command) => {
    const words = command.trim().split(/\s+/);
    return words.find((word) => !/^(\w+=.*|exec|env|time|nohup|if|then|else|do|while|!)$/.test(word)) ?? [];
  });
}

function programsOf(job: JobSpec): string[] {
  if (job.kind === 'azkaban') {
    const commands = Object.entries(job.properties ?? {}).filter(([key]) => /^command(\.\d+)?$/.test(key));
    return commands.flatMap(([, command]) => programsIn(command));
  }
  const [program, flag, script] = (job.kind === 'command' && job.line?.argv) || [];
  if (program === undefined) return [];
  return /(^|\/)(ba)?sh$/.test(program) && flag === '-c' && script ? programsIn(script) : [program];
}

function misfits(job: JobSpec, { timeoutMs = LONGEST_INVOCATION_MS, hasLayers = false }: RunnerFacts): string[] {
  const reasons: string[] = [];
  // The timeout of a job in parts covers many invocations.
  if (['job', 'command', 'azkaban'].includes(job.kind) && (job.timeout ?? 0) > timeoutMs)
    reasons.push(
      `has a timeout of ${formatDuration(job.timeout ?? 0)}, but Lambda ends it after ${formatDuration(timeoutMs)}. Give it a pool.`,
    );
  if (hasLayers) return reasons;
  const remedy = 'Give it a pool, or add a layer to its runner.';
  if (job.kind === 'azkaban' && !PLAIN_TYPES.includes(job.type))
    reasons.push(`is of type ${job.type}, which needs a program that Lambda does not have. ${remedy}`);
  const absent = new Set(
    programsOf(job)
      .map((path) => path.replace(/^\/.*\//, ''))
      .filter((name) => ABSENT_PROGRAMS.test(name)),
  );
  if (absent.size > 0)
    reasons.push(`calls ${[...absent].join(', ')}, which Lambda's Node.js image does not promise. ${remedy}`);
  return reasons;
}

/** The jobs that cannot be expected to run on Lambda. A job with a pool runs elsewhere. */
export function lambdaProblems({ flows }: Manifest, runner: RunnerFacts = {}): Problem[] {
  return flows.flatMap((flow) =>
    flow.jobs
      .filter((job) => job.pool === undefined)
      .flatMap((job) =>
        misfits(job, runner).map((reason) =>
          problemAt(job.source, `Job "${job.name}" of flow "${flow.name}" ${reason}`),
        ),
      ),
  );
}
