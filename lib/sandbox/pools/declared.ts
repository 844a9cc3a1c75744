import type { FlowDeclaration } from '../../sdk/flow.js';
import { isPool, type Pool } from '../../sdk/pool.js';
import type { PlacedJob, ProjectCode } from '../entries/project.js';

/** The flows that declared these jobs, outermost first. */
export function flowsOf(jobs: readonly PlacedJob[]): FlowDeclaration[] {
  return [...new Set(jobs.map(({ flow }) => flow))];
}

/** The pools that the project exports, and those that the flow and its jobs were given. */
export function poolsAround(project: ProjectCode, flow: FlowDeclaration, jobs: readonly PlacedJob[]): Pool[] {
  const given = [
    ...[flow, ...flowsOf(jobs)].map(({ options }) => options?.pool),
    ...jobs.flatMap(({ declaration: { options } }) => [options?.pool, options?.coordinatorPool]),
  ];
  return [...new Set([...project.pools, ...given.filter(isPool)])];
}
