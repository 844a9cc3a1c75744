import type { JobNode } from '../../model/graph.js';
import { runStatus } from '../../model/records.js';
import { isFinal } from '../../model/status.js';
import type { Pass } from '../../runtime/pass.js';
import { type JobView, OutputBudget, viewJobs } from '../views/job.js';
import { describeNode, idOf } from './flows.js';

/* A run as Azkaban's tree of nodes. */

export interface NodeState {
  id: string;
  status: string;
  startTime: number;
  endTime: number;
  updateTime: number;
  attempt: number;
  pastAttempts?: object[] | undefined;
  flow?: string | undefined;
  nodes?: NodeState[] | undefined;
}

const epoch = (time: string | null): number => (time === null ? -1 : Date.parse(time));

export function jobsOf(pass: Pass): Promise<Record<string, JobView>> {
  return viewJobs(pass, new OutputBudget(0));
}

/** Some statuses are stored with no time, so a node that has one counts as having just changed. */
function changedAt({ run, services }: Pass, job: JobView): number {
  if (isFinal(job.status) || job.status === 'RUNNING') return epoch(job.endedAt ?? job.startedAt);
  const untouched = (job.status === 'READY' || job.status === 'DISABLED') && job.attempts === 0 && run.epoch === 0;
  return untouched ? run.launchedAt : services.clock.now();
}

/** `full` adds each node's place in the graph. */
export async function runTree(pass: Pass, full: boolean): Promise<NodeState> {
  const { run, graph, services } = pass;
  const jobs = await jobsOf(pass);
  const newest = (nodes: NodeState[], own: number): number =>
    Math.max(own, ...nodes.map(({ updateTime }) => updateTime));
  const stateOf = (node: JobNode): NodeState => {
    const job = jobs[node.name] as JobView;
    const nodes = node.members.map(stateOf);
    const past = job.pastAttempts.map(({ attempt, status, startedAt, endedAt }) => ({
      attempt: attempt - 1,
      startTime: epoch(startedAt),
      endTime: epoch(endedAt),
      status,
    }));
    return {
      id: idOf(node),
      ...(full && { nestedId: node.name, ...describeNode(node) }),
      status: job.status,
      startTime: epoch(job.startedAt),
      endTime: epoch(job.endedAt),
      updateTime: newest(nodes, changedAt(pass, job)),
      attempt: job.pastAttempts.at(-1)?.attempt ?? 0,
      pastAttempts: past.length > 0 ? past : undefined,
      ...(node.spec.kind === 'embed' && { flow: node.spec.flow, nodes }),
    };
  };
  const nodes = graph.topLevel.map(stateOf);
  const status = runStatus(run);
  const own = run.ended?.at ?? (status === 'RUNNING' ? (run.startedAt as number) : services.clock.now());
  return {
    id: run.flow,
    ...(full && { nestedId: run.flow, type: null, flowId: run.flow }),
    status,
    startTime: run.startedAt ?? -1,
    endTime: run.ended?.at ?? -1,
    updateTime: newest(nodes, own),
    attempt: 0,
    flow: run.flow,
    nodes,
  };
}

export function changedSince(node: NodeState, time: number): NodeState {
  return {
    ...node,
    nodes: node.nodes?.filter(({ updateTime }) => updateTime > time).map((inner) => changedSince(inner, time)),
  };
}
