export { Millrace } from './millrace.js';
export { Pool } from './pool.js';
export type { EfsMount, FargateProps, PoolProps } from './pool-props.js';
export { Project } from './project.js';
export type { MillraceProps, ProjectProps, RunnerProps } from './props.js';
