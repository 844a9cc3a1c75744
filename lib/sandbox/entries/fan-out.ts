import type * as Reduce from '../fan-out/reduce.js';
import type * as Split from '../fan-out/split.js';
import type * as Work from '../fan-out/work.js';

/* Loaded on demand, so that a thread that runs plain jobs does not pay for them. */

const code = (): Promise<typeof import('../fan-out/index.js')> => {
  loading ??= import('../fan-out/index.js');
  return loading;
};
let loading: ReturnType<typeof code> | undefined;

export const split: typeof Split.split = async (scope, input) => (await code()).split(scope, input);
export const changedSource: typeof Split.changedSource = async (scope, input) =>
  (await code()).changedSource(scope, input);
export const work: typeof Work.work = async (scope, input) => (await code()).work(scope, input);
export const reduce: typeof Reduce.reduce = async (scope, input) => (await code()).reduce(scope, input);
