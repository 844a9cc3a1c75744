import { basename } from 'node:path';
import * as z from 'zod';
import { notFound, Refusal } from '../../model/errors.js';
import { formatBytes, LIMITS } from '../../model/limits.js';
import type { WorkspaceFile } from '../../ports/index.js';
import { readPass } from '../../runtime/pass.js';
import type { Services } from '../../runtime/services.js';
import { download } from '../download.js';
import { operation } from '../operation.js';
import { isoTime, time } from '../views/common.js';

const MOST_LISTED = 500;

const ofJob = z.strictObject({ run: z.string(), job: z.string() });

async function filesOf(services: Services, id: string, job: string): Promise<WorkspaceFile[]> {
  const { run, graph } = await readPass(services, id);
  return services.workspaces.files(run, graph.named(job));
}

export const listFiles = operation({
  summary: `The newest ${MOST_LISTED} files in a job's workspace`,
  method: 'get',
  path: '/runs/{run}/files',
  role: 'viewer',
  input: ofJob,
  output: z.object({
    items: z.array(z.object({ path: z.string(), bytes: z.int(), modifiedAt: time })),
    total: z.int(),
  }),
  async handle(services, { run, job }) {
    const files = (await filesOf(services, run, job)).sort((a, b) => b.modified - a.modified);
    const items = files
      .slice(0, MOST_LISTED)
      .map(({ path, bytes, modified }) => ({ path, bytes, modifiedAt: isoTime(modified) }));
    return { items, total: files.length };
  },
});

export const downloadFile = operation({
  summary: "A file from a job's workspace",
  method: 'get',
  path: '/runs/{run}/file',
  // Secrets are masked in logs, but not in files, and a project's own files may hold passwords.
  role: 'admin',
  input: ofJob.extend({ path: z.string() }),
  output: download,
  async handle(services, { run, job, path }) {
    const file = (await filesOf(services, run, job)).find((one) => one.path === path);
    if (!file) throw notFound(`The workspace of job "${job}" has no file "${path}".`);
    if (file.bytes > LIMITS.bundleBytes) {
      const message = `"${path}" is ${formatBytes(file.bytes)}; the limit for a download is ${formatBytes(LIMITS.bundleBytes)}.`;
      throw new Refusal('tooLarge', 'FileTooLarge', message);
    }
    return { name: basename(path), type: 'application/octet-stream', body: file.read() };
  },
});
