import { AZKABAN_LIMITS } from '../../azkaban/limits.js';
import { awaitRegistration } from '../../deploy/registrations.js';
import { describeProblem, invalid, Refusal } from '../../model/errors.js';
import { formatBytes, LIMITS } from '../../model/limits.js';
import type { Services } from '../../runtime/services.js';
import { putExpiring } from '../../store/expiring.js';
import { numberOf } from '../../store/numbers.js';
import { readVersions } from '../../store/versions.js';
import { answerJson, escapeHtml } from './answers.js';
import type { Call, Endpoints } from './call.js';
import { anyProject, emptyKey, promiseKey, WAIT_MS } from './lookup.js';
import { type Submitted, submitZip } from './submit.js';

const ZIP_TYPES = ['application/zip', 'application/x-zip-compressed', 'application/octet-stream'];

/** Less than the day for which a registration's record is kept. */
const PROMISE_MS = 23 * 60 * 60 * 1000;

/** Where the blob store gives out links, it is because requests cannot be large. */
export function uploadLimit({ blobs }: Services): number {
  return blobs.links ? AZKABAN_LIMITS.uploadBytesOnLambda : LIMITS.bundleBytes;
}

export function tooLargeToUpload(services: Services): Refusal {
  const advice = services.blobs.links
    ? ` Use "millrace deploy", which takes up to ${formatBytes(LIMITS.bundleBytes)}.`
    : '';
  return new Refusal(
    'tooLarge',
    'UploadTooLarge',
    `The zip is larger than ${formatBytes(uploadLimit(services))}.${advice}`,
  );
}

const asLines = (lines: string[]): string => lines.map(escapeHtml).join('<br>');

/** Registers what `submit` files. If time runs out first, it gives the version that is to come. */
export async function register(
  services: Services,
  project: string,
  submit: () => Promise<Submitted>,
): Promise<{ version: number; warnings: string[] }> {
  const { store, clock } = services;
  const deadline = clock.now() + WAIT_MS;
  const newest = (await readVersions(store, project, { limit: 1 })).items[0]?.version ?? 0;
  const { id, warnings: problems } = await submit();
  const warnings = problems.map(describeProblem);
  const { ended, deployed, flows } = await awaitRegistration(services, project, id, deadline - clock.now());
  if (ended && !('version' in ended)) throw new Refusal('invalid', 'InvalidProject', ended.message);
  if (ended) {
    await store.write([{ delete: emptyKey(project) }, { delete: promiseKey(project) }]);
    return { version: ended.version, warnings };
  }
  await store.write([putExpiring(promiseKey(project), { until: clock.now() + PROMISE_MS, value: id })]);
  const progress = `${deployed.length} of ${flows} flows are ready. The version takes effect once all are.`;
  return { version: newest + 1, warnings: [progress, ...warnings] };
}

async function upload(call: Call): Promise<object> {
  const { services, params, actor } = call;
  const { name } = await anyProject(call, params.text('project'));
  const { file } = params;
  if (!file) throw invalid("There is no file. Send the zip as the part 'file' of a multipart form.");
  if (!/\.zip$/i.test(file.name) || !ZIP_TYPES.includes(file.type.split(';')[0] as string))
    throw invalid(`File type ${file.type} of '${file.name}' unrecognized. Send a .zip file as application/zip.`);
  if (file.size > uploadLimit(services)) throw tooLargeToUpload(services);
  const zip = new Uint8Array(await file.arrayBuffer());
  const { version, warnings } = await register(services, name, () => submitZip(services, name, zip, actor.name));
  const projectId = await numberOf(services.store, 'project', name);
  return { projectId: `${projectId}`, version: `${version}`, warn: asLines(warnings) || undefined };
}

export const UPLOAD: Endpoints = {
  upload: {
    role: 'admin',
    handle: upload,
    refused({ kind, code, message }, c) {
      if (code === 'InvalidProject')
        return answerJson(c, { error: asLines(['Installation Failed.', ...message.split('\n')]) }, 500);
      return answerJson(c, { error: message }, kind === 'notFound' ? 410 : 400);
    },
  },
};
