import * as z from 'zod';
import type { ProjectRecord } from '../../model/records.js';
import type { FlowSpec, JobSpec } from '../../model/spec.js';
import { FAILURE_ACTIONS, TRIGGERS } from '../../model/status.js';
import { isoTime, time } from './common.js';

export const projectView = z.object({
  name: z.string(),
  owner: z.enum(['api', 'cdk']).describe('What deploys it'),
  version: z.int(),
  bundle: z.string().describe('The SHA-256 of its code and files'),
  flows: z.array(z.string()),
  registeredAt: time,
  registeredBy: z.string(),
});

export type ProjectView = z.infer<typeof projectView>;

export function viewProject(project: ProjectRecord): ProjectView {
  const { name, owner, version, bundle, registeredAt, registeredBy } = project;
  const flows = project.flows.map((flow) => flow.name);
  return { name, owner, version, bundle, flows, registeredAt: isoTime(registeredAt), registeredBy };
}

const sourceView = z.object({ file: z.string(), line: z.int().optional() }).nullable();

const nodeView = z.object({
  name: z.string().describe('`outer:inner` inside an embedded flow'),
  kind: z.string(),
  within: z.string().nullable().describe('The embedded flow that holds it'),
  after: z.array(z.string()),
  trigger: z.enum(TRIGGERS),
  retries: z.int(),
  timeout: z.int().nullable().describe('Milliseconds'),
  always: z.boolean(),
  pool: z.string().nullable(),
  source: sourceView,
});

/** Commands and properties are left out: people put passwords in them, and every role may see a flow. */
function viewNode(job: JobSpec): z.infer<typeof nodeView> {
  const { name, kind, within = null, after, trigger = 'all_success', retries = 0 } = job;
  const { timeout = null, always = false, pool = null, source = null } = job;
  return { name, kind, within, after, trigger, retries, timeout, always, pool, source };
}

export const flowView = z.object({
  project: z.string(),
  version: z.int(),
  name: z.string(),
  description: z.string().nullable(),
  failureAction: z.enum(FAILURE_ACTIONS),
  maxParallel: z.int().nullable(),
  identity: z.array(z.string()).nullable(),
  params: z.record(z.string(), z.unknown()).nullable().describe('JSON Schema. Without one, parameters are any text'),
  source: sourceView,
  jobs: z.array(nodeView),
});

export const flowSummary = flowView.omit({ jobs: true, params: true }).extend({ jobs: z.int() });

export function viewFlow(project: string, version: number, flow: FlowSpec): z.infer<typeof flowView> {
  const { name, description = null, failureAction = 'finishCurrent', maxParallel = null } = flow;
  const { identity = null, params = null, source = null } = flow;
  const jobs = flow.jobs.map(viewNode);
  return { project, version, name, description, failureAction, maxParallel, identity, params, source, jobs };
}
