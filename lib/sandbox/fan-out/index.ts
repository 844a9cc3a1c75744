export { reduce } from './reduce.js';
export { changedSource, split } from './split.js';
export { work } from './work.js';
