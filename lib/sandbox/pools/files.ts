import { createReadStream, createWriteStream } from 'node:fs';
import { copyFile, mkdir, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, normalize } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pMap from 'p-map';
import { glob } from 'tinyglobby';
import { JobError } from '../../model/errors.js';
import { isObject } from '../../model/json.js';
import { formatBytes } from '../../model/limits.js';
import { POOL_LIMITS } from '../../model/pool-limits.js';
import type { OutputFile } from '../../model/pools.js';
import { fileError, locate, nameOf, schemeOf } from '../../sdk/io/address.js';
import { openBytes } from '../../sdk/io/bytes.js';
import type { FileOptions, OutputFiles, WorkerInfo } from '../../sdk/pool.js';
import { OptionReader } from '../describe/options.js';
import { type AnyContext, type JobCall, openJob } from '../entries/context.js';
import type { EntryScope } from '../entries/scope.js';

const FILES_AT_ONCE = 4;
const MOST_PARTS = 10_000;
const LEAST_PART_BYTES = 8 * 1024 * 1024;

/** A rule for output files, checked and made plain. */
export interface OutputRule {
  patterns: string[];
  to: string;
  on: NonNullable<OutputFiles['on']>;
  optional: boolean;
}

const folderOf = ({ worker }: JobCall): string => (worker as WorkerInfo).attemptFolder;

const staysInside = (path: unknown): boolean =>
  typeof path === 'string' && path !== '' && !isAbsolute(path) && !normalize(path).split('/').includes('..');

function refuse(option: string, why: string): never {
  throw fileError('BadFiles', `${option}: ${why}`);
}

function checkCount(option: string, count: number): void {
  if (count > POOL_LIMITS.filesPerJob) refuse(option, `${count} files are more than ${POOL_LIMITS.filesPerJob}.`);
}

function ruleOf(given: OutputFiles): OutputRule {
  const options = new OptionReader(given, (why) => refuse('outputFiles', why));
  const patterns = [options.value<string>('pattern') ?? []].flat();
  if (patterns.length === 0 || !patterns.every(staysInside))
    options.report("pattern must name files inside the attempt's folder, as in 'reports/*.csv'.");
  const to = locate(options.value('to') ?? refuse('outputFiles', "to must be a folder, as in 's3://bucket/reports/'."));
  if (schemeOf(to) === 'http') options.report(`${nameOf(to)} cannot be written to. Give an s3:// address or a path.`);
  const on = options.value<OutputRule['on']>('on') ?? 'success';
  if (!['success', 'failure', 'always'].includes(on)) options.report("on must be 'success', 'failure' or 'always'.");
  const optional = options.value('optional') === true;
  options.refuseOthers();
  return { patterns, to: to.replace(/\/+$/, ''), on, optional };
}

/** Fetches the input files. It also works the output rules out, so that a bad one fails the job before its work. */
export async function fetchFiles(scope: EntryScope<object>, { call }: { call: JobCall }): Promise<OutputRule[]> {
  const { options, ctx } = openJob<FileOptions<AnyContext>>(scope, call);
  const { inputFiles = {}, outputFiles = [] } = options;
  const rules = [typeof outputFiles === 'function' ? await outputFiles(ctx) : outputFiles].flat().map(ruleOf);
  const inputs = typeof inputFiles === 'function' ? await inputFiles(ctx) : inputFiles;
  if (!isObject(inputs))
    refuse('inputFiles', "it must give addresses by path, as in { 'in.csv': 's3://bucket/in.csv' }.");
  checkCount('inputFiles', Object.keys(inputs).length);
  const fetchOne = async ([path, address]: [string, string | URL]): Promise<void> => {
    if (!staysInside(path)) refuse('inputFiles', `"${path}" is not a path inside the attempt's folder.`);
    const location = locate(address);
    const source = await openBytes(location);
    const file = join(folderOf(call), path);
    await mkdir(dirname(file), { recursive: true });
    // S3 keeps no modes, and a fetched script must run.
    const sink = createWriteStream(file, { mode: 0o755 });
    await pipeline(source.read(0), sink, { signal: ctx.signal });
    scope.write(`[millrace] Fetched ${nameOf(location)} as ${path} (${formatBytes(sink.bytesWritten)}).\n`);
  };
  await pMap(Object.entries(inputs), fetchOne, { concurrency: FILES_AT_ONCE });
  return rules;
}

async function upload(file: string, address: string, bytes: number): Promise<void> {
  if (schemeOf(address) === 'file') {
    await mkdir(dirname(address), { recursive: true });
    return copyFile(file, address);
  }
  const { objectAt, s3, s3Error } = await import('../../sdk/io/s3.js');
  const { Upload } = await import('@aws-sdk/lib-storage');
  const params = { ...objectAt(address), Body: createReadStream(file) };
  const partSize = Math.max(LEAST_PART_BYTES, Math.ceil(bytes / MOST_PARTS));
  await new Upload({ client: s3(), params, partSize }).done().catch((error) => {
    throw s3Error(address, error);
  });
}

export async function uploadFiles(
  scope: EntryScope<object>,
  { call, rules, succeeded }: { call: JobCall; rules: OutputRule[]; succeeded: boolean },
): Promise<OutputFile[]> {
  const cwd = folderOf(call);
  const files = new Map<string, string>();
  for (const { patterns, to, on, optional } of rules) {
    if (on === (succeeded ? 'failure' : 'success')) continue;
    const paths = await glob(patterns, { cwd });
    if (paths.length === 0 && succeeded && !optional) {
      const where = "the attempt's folder (ctx.worker.attemptFolder, or $MILLRACE_ATTEMPT_DIR)";
      throw new JobError('NoOutputFile', `No file in ${where} matches ${patterns.join(', ')}.`);
    }
    for (const path of paths.sort()) files.set(`${to}/${path}`, join(cwd, path));
  }
  checkCount('outputFiles', files.size);
  const uploadOne = async ([address, file]: [string, string]): Promise<OutputFile> => {
    const { size: bytes } = await stat(file);
    await upload(file, address, bytes);
    scope.write(`[millrace] Uploaded ${address} (${formatBytes(bytes)}).\n`);
    return { address, bytes };
  };
  return pMap(files, uploadOne, { concurrency: FILES_AT_ONCE, signal: scope.signal() });
}
