import { conditionHolds, parseCondition } from '../model/condition.js';
import type { JobNode } from '../model/graph.js';
import { currentJob, type JobRecord } from '../model/records.js';
import { jobKey } from '../store/jobs.js';
import { loadPayload } from '../store/payloads.js';
import type { Pass } from './pass.js';

/** The outputs of jobs of an Azkaban flow, where each is a flat map of text. */
export async function readOutputs({ services, run }: Pass, nodes: readonly JobNode[]): Promise<Map<string, string>[]> {
  if (nodes.length === 0) return [];
  const items = await services.store.getMany<JobRecord>(nodes.map(({ index }) => jobKey(run.id, index)));
  const texts = await Promise.all(items.map((item) => loadPayload(services.blobs, currentJob(item?.data, run).output)));
  return texts.map((text = '{}') => new Map(Object.entries(JSON.parse(text))));
}

/** Whether a job's condition holds, given its siblings' outputs as they now stand. Its macro is admission's to judge. */
export async function readCondition(pass: Pass, node: JobNode, text: string): Promise<boolean> {
  const condition = parseCondition(text);
  const sibling = (name: string): JobNode | undefined =>
    pass.graph.find(node.enclosing ? `${node.enclosing.name}:${name}` : name);
  const nodes = [...new Set(condition.references.flatMap(({ job }) => sibling(job) ?? []))];
  const outputs = await readOutputs(pass, nodes);
  return conditionHolds(condition, ({ job, key }) => outputs[nodes.indexOf(sibling(job) as JobNode)]?.get(key));
}
