import type * as z from 'zod';
import { type Problem, problemAt } from './errors.js';
import { ownName } from './graph.js';
import { LIMITS, tooManyJobs } from './limits.js';
import { scheduleProblems } from './schedule-check.js';
import { type FlowSpec, flowSpec, type JobSpec } from './spec.js';
import { suggest } from './suggest.js';

function shapeProblem(flow: Partial<FlowSpec> | undefined, issue: z.core.$ZodIssue): Problem {
  const [first, index, ...rest] = issue.path;
  const job = first === 'jobs' && typeof index === 'number' ? flow?.jobs?.[index] : undefined;
  const part = first === 'schedules' && typeof index === 'number' ? flow?.schedules?.[index] : job;
  const owner = part ? `${job ? 'Job' : 'Schedule'} "${part.name}"` : `Flow "${flow?.name}"`;
  const option = (part ? rest : issue.path).join('.');
  return problemAt((part ?? flow)?.source, `${owner}${option ? `, ${option}` : ''}: ${issue.message}`);
}

function findCycle(jobs: Map<string, JobSpec>): JobSpec[] | undefined {
  const cleared = new Set<JobSpec>();
  const path: JobSpec[] = [];
  const visit = (job: JobSpec | undefined): JobSpec[] | undefined => {
    if (!job || cleared.has(job)) return undefined;
    if (path.includes(job)) return [...path.slice(path.indexOf(job)), job];
    path.push(job);
    for (const parent of job.after) {
      const cycle = visit(jobs.get(parent));
      if (cycle) return cycle;
    }
    path.pop();
    cleared.add(job);
    return undefined;
  };
  for (const job of jobs.values()) {
    const cycle = visit(job);
    if (cycle) return cycle;
  }
  return undefined;
}

function graphProblems(flow: FlowSpec): Problem[] {
  const problems: Problem[] = [];
  const report = (job: JobSpec, message: string): number => problems.push(problemAt(job.source, message));
  const jobs = new Map<string, JobSpec>();
  for (const job of flow.jobs) {
    const first = jobs.get(job.name);
    if (first) {
      const where = first.source?.line ? `; the first is at ${first.source.file}:${first.source.line}` : '';
      report(job, `Duplicate job name "${job.name}" in flow "${flow.name}"${where}.`);
    }
    if (
      job.within !== undefined &&
      (jobs.get(job.within)?.kind !== 'embed' || !job.name.startsWith(`${job.within}:`))
    ) {
      report(
        job,
        `Job "${job.name}" must follow the embedded flow "${job.within}" that holds it, and start with its name.`,
      );
    }
    if ([...ownName(job)].length > LIMITS.nameLength) {
      report(job, `Job name "${job.name.slice(0, 40)}..." is longer than ${LIMITS.nameLength} characters.`);
    }
    if (!first) jobs.set(job.name, job);
  }
  for (const job of flow.jobs) {
    if (new Set(job.after).size < job.after.length) report(job, `Job "${job.name}" lists a dependency twice.`);
    for (const name of job.after) {
      if (jobs.has(name) && jobs.get(name)?.within === job.within) continue;
      const siblings = flow.jobs
        .filter((other) => other.within === job.within && other !== job)
        .map(({ name }) => name);
      report(job, `Job "${job.name}" has an unknown dependency "${name}". ${suggest(name, siblings)}`);
    }
  }
  const cycle = findCycle(jobs);
  if (cycle) {
    const names = cycle.map((job) => `"${job.name}"`).join(' after ');
    problems.push(problemAt(cycle[0]?.source, `Flow "${flow.name}" has a dependency cycle: ${names}.`));
  }
  return problems;
}

/** Everything that is wrong with a flow from an untrusted source. With no problems, `candidate` is a FlowSpec. */
export function checkFlow(candidate: unknown): Problem[] {
  const parsed = flowSpec.safeParse(candidate);
  if (!parsed.success) return parsed.error.issues.map((issue) => shapeProblem(candidate as FlowSpec, issue));
  const flow = parsed.data;
  if (flow.jobs.length === 0) return [problemAt(flow.source, `Flow "${flow.name}" has no jobs.`)];
  if (flow.jobs.length > LIMITS.jobsPerFlow) return [problemAt(flow.source, tooManyJobs(flow.name, flow.jobs.length))];
  return [...graphProblems(flow), ...scheduleProblems(flow, Date.now())];
}
