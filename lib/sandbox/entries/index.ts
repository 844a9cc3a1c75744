import type { describe } from '../describe/describe.js';
import { chunks } from './chunks.js';
import { changedSource, reduce, split, work } from './fan-out.js';
import { commandLine, run, when } from './job.js';
import { params } from './params.js';
import { fetchFiles, poolTask, uploadFiles } from './pools.js';
import type { EntryScope } from './scope.js';

/** What the runtime can ask of a project's code. Inputs and results cross a thread, so they are plain data. */
export const ENTRIES = {
  run,
  when,
  commandLine,
  params,
  chunks,
  split,
  changedSource,
  work,
  reduce,
  poolTask,
  fetchFiles,
  uploadFiles,
  // Loaded on demand: every thread pays for what this file imports.
  describe: (async (scope) => (await import('../describe/describe.js')).describe(scope)) as typeof describe,
} satisfies Record<string, (scope: EntryScope<never>, input: never) => Promise<unknown>>;

export type EntryName = keyof typeof ENTRIES;
export type EntryInput<Name extends EntryName> = Parameters<(typeof ENTRIES)[Name]>[1];
export type EntryOutput<Name extends EntryName> = Awaited<ReturnType<(typeof ENTRIES)[Name]>>;
