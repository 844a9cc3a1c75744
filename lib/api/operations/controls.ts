import * as z from 'zod';
import * as controls from '../../control/controls.js';
import { operation } from '../operation.js';
import { runSummary, summariseRun } from '../views/run.js';

const onRun = {
  method: 'post',
  role: 'operator',
  input: z.strictObject({ run: z.string() }),
  output: runSummary,
} as const;

export const killRun = operation({
  ...onRun,
  summary: "Stop a run's jobs and cancel the rest",
  path: '/runs/{run}/kill',
  input: onRun.input.extend({ force: z.boolean().optional().describe('Stop clean-up jobs too') }),
  handle: async (services, { run, force }) => summariseRun(await controls.killRun(services, run, { force })),
});

export const stopRun = operation({
  ...onRun,
  summary: 'Stop a run gracefully: running jobs finish or save their place, and the rest are cancelled',
  path: '/runs/{run}/stop',
  handle: async (services, { run }) => summariseRun(await controls.stopRun(services, run)),
});

export const pauseRun = operation({
  ...onRun,
  summary: 'Start no more jobs of a run until it is resumed',
  path: '/runs/{run}/pause',
  handle: async (services, { run }) => summariseRun(await controls.pauseRun(services, run)),
});

export const resumeRun = operation({
  ...onRun,
  summary: 'Resume a paused run',
  path: '/runs/{run}/resume',
  handle: async (services, { run }) => summariseRun(await controls.resumeRun(services, run)),
});

export const retryRun = operation({
  ...onRun,
  summary: "Give a live run's failed jobs another attempt",
  path: '/runs/{run}/retry',
  handle: async (services, { run }) => summariseRun(await controls.retryFailedJobs(services, run)),
});
