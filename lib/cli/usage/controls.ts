import { type AddCommands, define } from './define.js';

const commands = (): Promise<typeof import('../commands/controls.js')> => import('../commands/controls.js');

export const controlCommands: AddCommands = (program) => {
  define(program, 'kill <run>', "stop a run's jobs and cancel the rest", ['kill RUN'])
    .option('--force', 'stop clean-up jobs too')
    .action(async (run, options) => (await commands()).kill(run, options));

  define(program, 'stop <run>', 'let running jobs finish or save their place, and cancel the rest', [
    'stop RUN',
  ]).action(async (run, options) => (await commands()).stop(run, options));

  define(program, 'pause <run>', 'start no more jobs of a run until it is resumed', ['pause RUN']).action(
    async (run, options) => (await commands()).pause(run, options),
  );

  define(program, 'resume <run>', 'resume a run that is paused or was interrupted', ['resume RUN']).action(
    async (run, options) => (await commands()).resume(run, options),
  );

  define(program, 'retry <run>', "give a live run's failed jobs another attempt", ['retry RUN']).action(
    async (run, options) => (await commands()).retry(run, options),
  );
};
