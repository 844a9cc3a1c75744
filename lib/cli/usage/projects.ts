import { Option } from 'commander';
import { type AddCommands, define } from './define.js';

export const projectCommands: AddCommands = (program) => {
  define(program, 'check <path>', 'load and compile a project, and run no job', [
    'check flows.ts',
    'check flows.ts --target aws',
  ])
    .addOption(new Option('--target <where>', 'also name the jobs that cannot run there').choices(['local', 'aws']))
    .action(async (path, options) => (await import('../commands/check.js')).check(path, options));

  define(program, 'compile <path> [flow]', 'print state machine definitions as a JSON array', [
    'compile flows.ts settle',
  ]).action(async (path, flow) => (await import('../commands/compile.js')).compileFlows(path, flow));
};
