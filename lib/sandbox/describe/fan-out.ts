import { describePartitions } from './chunks.js';
import type { OptionReader } from './options.js';

function tolerance(options: OptionReader): { count: number } | { percent: number } | undefined {
  const given = options.value('tolerate');
  if (given === undefined) return undefined;
  if (Number.isSafeInteger(given) && (given as number) >= 0) return { count: given as number };
  const percent = typeof given === 'string' ? Number(/^(\d*\.?\d+) ?%$/.exec(given.trim())?.[1]) : Number.NaN;
  if (percent <= 100) return { percent };
  options.report(`tolerate is ${JSON.stringify(given)}; give a whole count such as 3, or a percentage such as '0.5%'.`);
  return undefined;
}

export function describeFanOut(options: OptionReader): object {
  options.hasFunction('split', 'required');
  options.hasFunction('each', 'required');
  options.hasFunction('labels', 'optional');
  return {
    id: options.hasFunction('id', 'optional') || undefined,
    reduce: options.hasFunction('reduce', 'optional') || undefined,
    chunks: describePartitions(options),
    workers: options.value('workers') ?? 4,
    concurrency: options.value('concurrency') ?? 5,
    dispatch: options.value('dispatch'),
    subtaskRetries: options.value('subtaskRetries'),
    subtaskRetryDelay: options.duration('subtaskRetryDelay'),
    subtaskTimeout: options.duration('subtaskTimeout'),
    rateLimit: options.value('rateLimit'),
    tolerate: tolerance(options),
  };
}
