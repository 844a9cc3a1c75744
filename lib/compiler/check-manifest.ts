import { checkFlow } from '../model/check.js';
import { type Problem, problemAt, Refusal } from '../model/errors.js';
import { FlowGraph } from '../model/graph.js';
import { formatBytes, LIMITS } from '../model/limits.js';
import { upstreamProblems } from '../model/schedule-check.js';
import type { FlowSpec, Manifest } from '../model/spec.js';
import { nameRoom } from './compile.js';

function sizeProblems(flow: FlowSpec): Problem[] {
  try {
    nameRoom(new FlowGraph(flow));
    return [];
  } catch (error) {
    if (error instanceof Refusal) return error.details.problems ?? [];
    throw error;
  }
}

/** Everything that would keep a project from compiling. The flows may come from anywhere: nothing is assumed of them. */
export function checkManifest({ flows }: Manifest): Problem[] {
  if (flows.length > LIMITS.flowsPerProject) {
    return [problemAt(undefined, `The project has ${flows.length} flows; the limit is ${LIMITS.flowsPerProject}.`)];
  }
  const listed = flows.reduce((sum, flow) => sum + Buffer.byteLength(JSON.stringify(flow?.name ?? '')), 0);
  if (listed > LIMITS.flowNamesBytes)
    return [
      problemAt(
        undefined,
        `The flows' names add up to ${formatBytes(listed)}; the limit is ${formatBytes(LIMITS.flowNamesBytes)}.`,
      ),
    ];
  const names = new Set<string>();
  const inFlows = flows.flatMap((flow) => {
    const problems = checkFlow(flow);
    if (problems.length > 0) return problems;
    if (names.has(flow.name)) return [problemAt(flow.source, `Duplicate flow name "${flow.name}".`)];
    names.add(flow.name);
    return sizeProblems(flow);
  });
  return inFlows.length > 0 ? inFlows : upstreamProblems(flows);
}
