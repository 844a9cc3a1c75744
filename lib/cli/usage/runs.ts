import { type Command, Option } from 'commander';
import { FAILURE_ACTIONS } from '../../model/status.js';
import { type AddCommands, collect, collectPairs, define } from './define.js';

function withLaunchOptions(command: Command): Command {
  return command
    .option('-p, --param <name=value>', 'a parameter; repeat for more', collectPairs)
    .addOption(new Option('--failure-action <action>', 'what a failed job does to the rest').choices(FAILURE_ACTIONS))
    .option('--disable <job>', 'skip a job; repeat for more', collect)
    .addOption(
      new Option('--in-doubt <choice>', 'on a restart, what became of work whose worker died').choices([
        'rerun',
        'succeeded',
      ]),
    );
}

export const runCommands: AddCommands = (program) => {
  withLaunchOptions(
    define(program, 'run <path> [flow]', 'register a project and run a flow to its end', [
      'run flows.ts',
      'run flows.ts settle --param date=2027-01-04',
    ]),
  )
    .option('--project <name>', "the project's name; by default that of its file or folder")
    .action(async (path, flow, options) => (await import('../commands/run.js')).run(path, flow, options));

  withLaunchOptions(
    define(program, 'restart <run>', "restart a run's instance from where it failed, and run it to its end", [
      'restart RUN',
      'restart RUN --in-doubt rerun',
    ]),
  ).action(async (run, options) => (await import('../commands/restart.js')).restart(run, options));
};
