import { CHUNK_LIMITS } from '../../model/chunks.js';
import { OptionReader } from './options.js';

function checkCount(options: OptionReader, name: string, least: number, most: number): void {
  const value = options.value<number>(name);
  if (value === undefined || ((Number.isInteger(value) || value === most) && value >= least && value <= most)) return;
  const range = Number.isFinite(most) ? `from ${least} to ${most}` : `of ${least} or more`;
  options.report(
    `${name} is ${typeof value === 'number' ? value : JSON.stringify(value)}; it must be a whole number ${range}.`,
  );
}

/** The step's own code reads these options, so none of them goes into the spec. */
export function describeChunks(options: OptionReader): object {
  for (const name of ['read', 'write']) options.hasFunction(name, 'required');
  for (const name of ['process', 'id', 'partitions']) options.hasFunction(name, 'optional');
  checkCount(options, 'size', 1, CHUNK_LIMITS.size);
  checkCount(options, 'skipLimit', 0, Number.POSITIVE_INFINITY);
  checkCount(options, 'retryLimit', 0, CHUNK_LIMITS.retryLimit);
  const skip = options.raw('skip') ?? [];
  const isPattern = (pattern: unknown): boolean => typeof pattern === 'string' || typeof pattern === 'function';
  const isClass = typeof skip === 'function' && (skip === Error || skip.prototype instanceof Error);
  if (isClass || (typeof skip !== 'function' && !(Array.isArray(skip) && skip.every(isPattern))))
    options.report("skip must be a list of error classes and codes, as in [RangeError, 'BadCell'], or a function.");
  return {};
}

/** Checks the chunk step that a fan-out stands for, and says whether there is one. */
export function describePartitions(options: OptionReader): true | undefined {
  const step = options.raw('chunks');
  if (step === undefined) return undefined;
  describeChunks(new OptionReader(step, options.report));
  return true;
}
