import pMap from 'p-map';
import * as z from 'zod';
import { flowOf, getProject, listProjects as readProjects } from '../../store/projects.js';
import { getRun, listRuns } from '../../store/runs.js';
import { getVersion, readVersions } from '../../store/versions.js';
import { operation, pageOf, paging, projectName, wholeNumber } from '../operation.js';
import { flowSummary, flowView, projectView, viewFlow, viewProject } from '../views/project.js';
import { runSummary, summariseRun } from '../views/run.js';

const FLOWS_AT_ONCE = 32;

const reading = { method: 'get', role: 'viewer' } as const;
const ofVersion = z.strictObject({
  project: projectName,
  version: wholeNumber.min(1).optional().describe('The current one by default'),
});

export const listProjects = operation({
  ...reading,
  summary: 'Projects, by name',
  path: '/projects',
  input: z.strictObject(paging(100, 200)),
  output: pageOf(projectView),
  async handle({ store }, page) {
    const { items, cursor = null } = await readProjects(store, page);
    return { items: items.map(viewProject), cursor };
  },
});

export const showProject = operation({
  ...reading,
  summary: 'A project and the names of its flows',
  path: '/projects/{project}',
  input: ofVersion,
  output: projectView,
  handle: async ({ store }, { project, version }) => viewProject(await getVersion(store, project, version)),
});

export const listVersions = operation({
  ...reading,
  summary: "A project's versions, newest first",
  path: '/projects/{project}/versions',
  input: z.strictObject({ project: projectName, ...paging(20, 100) }),
  output: pageOf(projectView),
  async handle({ store }, { project, ...page }) {
    await getProject(store, project);
    const { items, cursor = null } = await readVersions(store, project, page);
    return { items: items.map(viewProject), cursor };
  },
});

export const listFlows = operation({
  ...reading,
  summary: "A project's flows, each with its latest run",
  path: '/projects/{project}/flows',
  input: ofVersion,
  output: pageOf(flowSummary.extend({ latestRun: runSummary.nullable() })),
  async handle({ store, flows }, { project, version: asked }) {
    const { version, flows: deployed } = await getVersion(store, project, asked);
    const summarise = async ({ name, spec }: (typeof deployed)[number]) => {
      const [graph, runs] = await Promise.all([
        flows.get({ project, spec }),
        listRuns(store, { project, flow: name, limit: 1 }),
      ]);
      const { params: _, jobs, ...flow } = viewFlow(project, version, graph.spec);
      return { ...flow, jobs: jobs.length, latestRun: runs.items.map(summariseRun)[0] ?? null };
    };
    return { items: await pMap(deployed, summarise, { concurrency: FLOWS_AT_ONCE }), cursor: null };
  },
});

export const showFlow = operation({
  ...reading,
  summary: "A flow's graph and the schema of its parameters",
  path: '/projects/{project}/flow',
  input: ofVersion.extend({ flow: z.string() }),
  output: flowView,
  async handle({ store, flows }, { project, version, flow }) {
    const record = await getVersion(store, project, version);
    const graph = await flows.get({ project, spec: flowOf(record, flow).spec });
    return viewFlow(project, record.version, graph.spec);
  },
});

export const showRunFlow = operation({
  ...reading,
  summary: 'The graph that a run began with',
  path: '/runs/{run}/flow',
  input: z.strictObject({ run: z.string() }),
  output: flowView,
  async handle({ store, flows }, { run: id }) {
    const { data: run } = await getRun(store, id);
    return viewFlow(run.project, run.version, (await flows.get(run)).spec);
  },
});
