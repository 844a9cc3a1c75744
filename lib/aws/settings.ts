import { invalid } from '../model/errors.js';

/* What a deployment's functions must know of it. The construct puts these in their environment. */

const COMMON = {
  /** Starts the names of the deployment's machines, functions and secrets. */
  name: 'MILLRACE_NAME',
  table: 'MILLRACE_TABLE',
  tokenTable: 'MILLRACE_TOKEN_TABLE',
  bucket: 'MILLRACE_BUCKET',
  /** The ARN of the function that runs projects registered through the API. */
  runner: 'MILLRACE_RUNNER',
  /** The role that state machines run as. */
  machineRole: 'MILLRACE_MACHINE_ROLE',
} as const;

/** For the functions that launch runs and keep schedules. No runner has these. */
const CONTROL = {
  scheduleGroup: 'MILLRACE_SCHEDULE_GROUP',
  schedulerRole: 'MILLRACE_SCHEDULER_ROLE',
  fireQueue: 'MILLRACE_FIRE_QUEUE',
  fireQueueUrl: 'MILLRACE_FIRE_QUEUE_URL',
  deadLetterQueue: 'MILLRACE_DEAD_LETTER_QUEUE',
} as const;

export type Settings = { [Key in keyof typeof COMMON]: string };
export type ControlSettings = { [Key in keyof typeof CONTROL]: string };

export function toEnvironment(settings: Settings | (Settings & ControlSettings)): Record<string, string> {
  const names: Record<string, string> = { ...COMMON, ...CONTROL };
  return Object.fromEntries(Object.entries(settings).map(([key, value]) => [names[key], value]));
}

function readVariable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`The environment variable ${name} is not set`);
  return value;
}

function readAll<Key extends string>(names: Record<Key, string>): Record<Key, string> {
  const entries = Object.entries<string>(names).map(([key, name]) => [key, readVariable(name)]);
  return Object.fromEntries(entries);
}

export const readSettings = (): Settings => readAll(COMMON);
export const readControlSettings = (): ControlSettings => readAll(CONTROL);

/** A pool's worker creates no machine and reads no token, so it is told only these. */
const OF_WORKERS = ['name', 'table', 'bucket'] as const;

export function workerEnvironment(settings: Settings): Record<string, string> {
  return Object.fromEntries(OF_WORKERS.map((key) => [COMMON[key], settings[key]]));
}

export function readWorkerSettings(): Settings {
  const missing = OF_WORKERS.map((key) => COMMON[key]).filter((name) => !process.env[name]);
  if (missing.length > 0)
    throw invalid(
      `A worker serves a deployment on AWS, and needs ${missing.join(', ')} from the stack's WorkerCommand output. In local mode, jobs with a pool need no worker.`,
    );
  const given = readAll({ name: COMMON.name, table: COMMON.table, bucket: COMMON.bucket });
  return { ...given, tokenTable: '', runner: '', machineRole: '' };
}

export function secretPrefix(name: string): string {
  return `millrace/${name}`;
}

/** It lies outside the prefix, where no runner can read it. */
export function adminSecretName(name: string): string {
  return `${secretPrefix(name)}.admin-token`;
}
