import type * as files from '../pools/files.js';
import type * as tasks from '../pools/tasks.js';

/* Loaded on demand: a thread that runs no pool's job pays nothing for these. */

export const poolTask: typeof tasks.poolTask = async (scope, input) =>
  (await import('../pools/tasks.js')).poolTask(scope, input);

export const fetchFiles: typeof files.fetchFiles = async (scope, input) =>
  (await import('../pools/files.js')).fetchFiles(scope, input);

export const uploadFiles: typeof files.uploadFiles = async (scope, input) =>
  (await import('../pools/files.js')).uploadFiles(scope, input);
