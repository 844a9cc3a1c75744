import { ConditionError, parseCondition } from '../../model/condition.js';
import { LIMITS, tooManyJobs } from '../../model/limits.js';
import type { FlowSpec, JobSpec, Source } from '../../model/spec.js';
import type { Trigger } from '../../model/status.js';
import { AZKABAN_LIMITS } from '../limits.js';
import { type Findings, type FlowDraft, type NodeDraft, plain, type Settings } from './draft.js';
import { flowOptions } from './flow-settings.js';
import { jobOptions, LoadedSettings } from './job-settings.js';

/** Properties that setJobOverrideProperty has put in place of a node's own, by `overrideKey`. */
export type Overrides = Record<string, Record<string, string>>;

export function overrideKey(name: string, source: Source | undefined): string {
  return `${source?.file}:${source?.line}:${name}`;
}

const NONE: Settings = new Map();

function macroOf({ condition }: NodeDraft): Trigger | undefined {
  try {
    return condition && parseCondition(condition.text).macro;
  } catch (error) {
    // It was reported with the node's links.
    if (error instanceof ConditionError) return undefined;
    throw error;
  }
}

function flatten(flow: FlowDraft, overrides: Overrides, findings: Findings): FlowSpec {
  const jobs: JobSpec[] = [];
  const shared = new Map<string, Settings>();

  function add(node: NodeDraft, within: string | undefined, around: Settings[], path: string[]): void {
    const full = (name: string): string => (within === undefined ? name : `${within}:${name}`);
    const { source, embeds, folder } = node;
    const override = overrides[overrideKey(node.name, source)];
    const own: Settings = override
      ? new Map(Object.entries(override).map(([name, text]) => [name, { text, source }]))
      : node.own;
    const common = {
      name: full(node.name),
      within,
      after: node.after.map(({ text }) => full(text)),
      trigger: macroOf(node),
      condition: node.condition?.text,
      properties: plain(own),
      replaced: override && plain(node.own),
      source,
    };
    if (!embeds) {
      if (folder !== undefined && node.shared?.size) shared.set(folder, node.shared);
      const settings = new LoadedSettings([node.shared ?? NONE, flow.config ?? NONE, ...around, own], findings);
      jobs.push({ ...common, kind: 'azkaban', type: node.type.text, folder, ...jobOptions(node, settings, findings) });
      return;
    }
    jobs.push({ ...common, kind: 'embed', flow: embeds.name });
    // A cycle was reported when the flows were linked.
    if (path.includes(embeds.name)) return;
    if (path.length > AZKABAN_LIMITS.embeddingDepth) {
      findings.error(source, `Flows are embedded more than ${AZKABAN_LIMITS.embeddingDepth} deep, which is the limit.`);
      return;
    }
    for (const inner of embeds.nodes)
      if (jobs.length <= LIMITS.jobsPerFlow) add(inner, common.name, [...around, own], [...path, embeds.name]);
  }

  for (const node of flow.nodes) add(node, undefined, [], [flow.name]);
  if (jobs.length > LIMITS.jobsPerFlow)
    findings.error(flow.source, tooManyJobs(flow.name, jobs.length).replace(' has ', ' has at least '));
  const azkaban = flow.config
    ? { config: plain(flow.config) }
    : { shared: Object.fromEntries([...shared].map(([folder, settings]) => [folder, plain(settings)])) };
  return { name: flow.name, ...flowOptions(flow, findings), azkaban, jobs, source: flow.source };
}

/** The flows in Millrace's model, with each embedded flow's jobs in the one list as `outer:inner`. */
export function flattenFlows(drafts: readonly FlowDraft[], overrides: Overrides, findings: Findings): FlowSpec[] {
  const flows: FlowSpec[] = [];
  let jobs = 0;
  for (const draft of drafts) {
    const flow = flatten(draft, overrides, findings);
    flows.push(flow);
    jobs += flow.jobs.length;
    if (jobs > AZKABAN_LIMITS.jobsPerProject)
      return (
        findings.error(
          undefined,
          `The flows hold more than ${AZKABAN_LIMITS.jobsPerProject} jobs in all, which is the limit.`,
        ) ?? []
      );
  }
  const secrets = [...new Set(flows.flatMap((flow) => flow.jobs.flatMap((job) => job.secrets ?? [])))];
  return secrets.length > 0 ? flows.map((flow) => ({ ...flow, projectSecrets: secrets })) : flows;
}
