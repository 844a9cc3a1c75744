import { AZKABAN_LIMITS } from '../../azkaban/limits.js';
import { conflict, Refusal } from '../../model/errors.js';
import { numberOf, numbersOf } from '../../store/numbers.js';
import { unfinishedRuns } from '../../store/runs.js';
import { killRun, pauseRun, resumeRun, retryRun } from '../operations/controls.js';
import { launchRun } from '../operations/launches.js';
import { type Call, carryOut, type Endpoint, type Endpoints, reading } from './call.js';
import { anyProject, currentFlow, execution } from './lookup.js';
import { changedSince, jobsOf, runTree } from './nodes.js';
import { describeOptions, readOptions } from './options.js';

async function executeFlow(call: Call): Promise<object> {
  const { services, params, known } = call;
  const [project, flow] = [params.text('project'), params.text('flow')];
  Object.assign(known, { project, flow });
  const options = readOptions(params, await currentFlow(call, project, flow));
  const most = AZKABAN_LIMITS.unfinishedRuns;
  known.execid = -1;
  if ((await unfinishedRuns(services.store, project, flow)).length > most)
    throw conflict('TooManyRuns', `Flow ${flow} has more than ${most} concurrent runs. Skipping`);
  const run = await carryOut(call, launchRun, { project, flow, ...options }).catch((error) => {
    if (!(error instanceof Refusal && error.code === 'Overlap')) throw error;
    throw conflict(error.code, `Error submitting flow ${flow}. Flow ${flow} is already running. Skipping execution.`);
  });
  const execid = await numberOf(services.store, 'run', run.id);
  return { execid, message: `Execution submitted successfully with exec id ${execid}` };
}

async function getRunning(call: Call): Promise<object> {
  const { services, params } = call;
  const { name } = await anyProject(call, params.text('project'));
  const runs = await unfinishedRuns(services.store, name, params.text('flow'));
  return runs.length > 0 ? { execIds: await numbersOf(services.store, 'run', runs) } : {};
}

function control(operation: typeof pauseRun): Endpoint {
  return {
    role: operation.role,
    async handle(call) {
      const { run } = await execution(call);
      await carryOut(call, operation, { run: run.id }).catch((error) => {
        if (!(error instanceof Refusal && error.code === 'RunEnded')) throw error;
        throw conflict(error.code, `Execution ${call.params.text('execid')} of flow ${run.flow} isn't running.`);
      });
      return {};
    },
  };
}

async function fetchExecFlow(call: Call): Promise<object> {
  const pass = await execution(call);
  const { project, launchedBy, launchedAt } = pass.run;
  return {
    execid: call.params.number('execid'),
    project,
    projectId: await numberOf(call.services.store, 'project', project),
    submitUser: launchedBy,
    submitTime: launchedAt,
    ...(await runTree(pass, true)),
  };
}

async function fetchExecFlowUpdate(call: Call): Promise<object> {
  const since = call.params.number('lastUpdateTime', -1);
  const tree = await runTree(await execution(call), false);
  const { status, startTime, endTime, updateTime } = tree;
  return updateTime > since ? changedSince(tree, since) : { status, startTime, endTime, updateTime };
}

async function flowInfo(call: Call): Promise<object> {
  const pass = await execution(call);
  const { run, graph } = pass;
  const { concurrentOption, flowParameters, ...options } = describeOptions(run, graph);
  const jobs = await jobsOf(pass);
  return {
    ...options,
    concurrentOptions: concurrentOption,
    flowParam: flowParameters,
    nodeStatus: Object.fromEntries(graph.topLevel.map(({ name }) => [name, jobs[name]?.status])),
  };
}

export const EXECUTOR: Endpoints = {
  // Clients print this address for people to open.
  '': reading(async (call) =>
    call.c.redirect(call.params.optional('execid') ? `runs/${(await execution(call)).run.id}` : 'runs'),
  ),
  executeFlow: { role: launchRun.role, handle: executeFlow },
  getRunning: reading(getRunning),
  cancelFlow: control(killRun),
  pauseFlow: control(pauseRun),
  resumeFlow: {
    ...control(resumeRun),
    refused: ({ kind, message }) => (kind === 'conflict' ? { resume: message } : { error: message }),
  },
  retryFailedJobs: control(retryRun),
  fetchexecflow: reading(fetchExecFlow),
  fetchexecflowupdate: reading(fetchExecFlowUpdate),
  flowInfo: reading(flowInfo),
};
