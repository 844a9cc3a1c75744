import type { Command } from 'commander';
import { type AddCommands, define } from './define.js';

const commands = (): Promise<typeof import('../commands/data.js')> => import('../commands/data.js');

function localOnly(command: Command): void {
  if (command.getOptionValue('url'))
    command.error(`error: ${command.name()} works on a data folder, not a server. Name one with --data.`);
}

export const dataCommands: AddCommands = (program) => {
  define(program, 'prune', 'remove old runs now, with their logs and files', [
    'prune --dry-run',
    'prune --older-than 30d --abandon-failed',
  ])
    .option('--older-than <time>', 'such as 90d; by default, the time for which runs are kept')
    .option('--abandon-failed', 'abandon old instances that failed, and remove them too')
    .option('--dry-run', 'count the runs that would go, and remove nothing')
    .action(async (options) => (await commands()).prune(options));

  define(program, 'backup <folder>', 'copy the data folder, also while a server runs', ['backup ../backups/monday'])
    .hook('preAction', localOnly)
    .action(async (folder, options) => (await commands()).backup(folder, options));

  define(program, 'restore <folder>', 'make a new data folder from a backup, in which nothing starts by itself', [
    'restore ../backups/monday --data restored',
  ])
    .hook('preAction', localOnly)
    .action(async (folder, options) => (await commands()).restore(folder, options));
};
