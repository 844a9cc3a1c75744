export { Millrace } from './millrace.js';
export { Project } from './project.js';
export type { MillraceProps, ProjectProps, RunnerProps } from './props.js';
