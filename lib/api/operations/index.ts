/* Every operation. The HTTP API serves each export of this file. */
export * from './controls.js';
export * from './launches.js';
export * from './logs.js';
export * from './runs.js';
