import type { OptionReader } from './options.js';

export function describeFanOut(options: OptionReader): object {
  options.hasFunction('split', 'required');
  options.hasFunction('each', 'required');
  for (const name of ['id', 'labels', 'reduce']) options.hasFunction(name, 'optional');
  return { workers: options.value('workers') ?? 4, concurrency: options.value('concurrency') ?? 5 };
}
