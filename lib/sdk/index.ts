export type { Duration } from '../model/duration.js';
export { JobError } from '../model/errors.js';
export type { Stored } from '../model/json.js';
export type { FailureAction } from '../model/status.js';
export type { Context, Log } from './context.js';
export type { SubtaskResult } from './fan-out.js';
export { type Flow, flow } from './flow.js';
export { readCsv } from './io/csv.js';
export type { FlowOptions, Job } from './options.js';
