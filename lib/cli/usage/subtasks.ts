import { type Command, Option } from 'commander';
import { SUBTASK_STATUSES } from '../../model/subtasks/marks.js';
import { type AddCommands, collect, define, defineGroup } from './define.js';

const views = (): Promise<typeof import('../commands/subtasks.js')> => import('../commands/subtasks.js');
const edits = (): Promise<typeof import('../commands/subtask-edits.js')> => import('../commands/subtask-edits.js');

function withDryRun(command: Command): Command {
  return command.option('--dry-run', 'say what it would do, and do nothing');
}

export const subtaskCommands: AddCommands = (program) => {
  define(program, 'subtasks <run> <job>', "list, search or export a fan-out's subtasks", [
    'subtasks RUN charge --status FAILED',
    'subtasks RUN charge --label holder=김민준',
    'subtasks RUN charge --prefix holder=kim --csv > kims.csv',
  ])
    .option('--label <name=value>', 'only those with this label; repeat for more', collect)
    .option('--prefix <name=start>', 'only those whose label starts so, in upper or lower case', collect)
    .addOption(
      new Option('--status <status>', 'only those with this status')
        .choices(SUBTASK_STATUSES)
        .argParser((status) => status.toUpperCase()),
    )
    .option('--code <code>', 'only those that failed with this error code')
    .option('--limit <count>', 'how many to list (default: 200, or all with --csv)')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .addOption(new Option('--csv', 'print them all as CSV').conflicts(['json', 'limit', 'cursor']))
    .action(async (run, job, options) => (await views()).subtasks(run, job, options));

  const subtask = defineGroup(program, 'subtask', 'show, rerun, stop or mark single subtasks', [
    'subtask rerun RUN charge --failed',
  ]);
  define(subtask, 'show <run> <job> <id>', 'show a subtask with its item, attempts and log', [
    'subtask show RUN charge ACC-0042',
  ]).action(async (run, job, id, options) => (await views()).show(run, job, id, options));

  withDryRun(
    define(subtask, 'rerun <run> <job> [ids...]', 'run subtasks again, then the reduce and the jobs after it', [
      'subtask rerun RUN charge ACC-0042',
      'subtask rerun RUN charge --failed --dry-run',
    ]),
  )
    .option('--failed', 'all that failed, less those in doubt')
    .action(async (run, job, ids, options) => (await edits()).edit('rerun', run, job, ids, options));

  withDryRun(
    define(
      subtask,
      'mark <run> <job> <ids...>',
      'count subtasks as succeeded, then do the reduce and the jobs after it',
      ['subtask mark RUN charge ACC-0042'],
    ),
  ).action(async (run, job, ids, options) => (await edits()).edit('mark', run, job, ids, options));

  withDryRun(
    define(subtask, 'stop <run> <job> <ids...>', 'stop subtasks that are queued or running', [
      'subtask stop RUN charge ACC-0042',
    ]),
  ).action(async (run, job, ids, options) => (await edits()).edit('stop', run, job, ids, options));

  define(program, 'workers <run> <job>', "show a fan-out's progress, and what each of its workers has in flight", [
    'workers RUN charge',
    'workers RUN charge --stack 0',
  ])
    .option('--stack <worker>', "print what this worker's thread is doing")
    .addOption(new Option('--log <worker>', 'print what this worker has logged outside any subtask').conflicts('stack'))
    .action(async (run, job, options) => (await views()).workers(run, job, options));
};
