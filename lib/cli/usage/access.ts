import { InvalidArgumentError, Option } from 'commander';
import { ROLES } from '../../model/access.js';
import { parseDuration } from '../../model/duration.js';
import { type AddCommands, define, defineGroup, withPaging } from './define.js';

const commands = (): Promise<typeof import('../commands/access.js')> => import('../commands/access.js');

const LONGEST_LIFE_MS = 3650 * 24 * 60 * 60 * 1000;

function life(text: string): number {
  const ms = parseDuration(text);
  if (!ms || ms > LONGEST_LIFE_MS) throw new InvalidArgumentError('Write it like 12h or 90d, up to 3650d.');
  return ms;
}

export const accessCommands: AddCommands = (program) => {
  const token = defineGroup(program, 'token', 'make, list and revoke API tokens', ['token create ci --role operator']);

  define(token, 'create <name>', 'make a token and print it, this once', [
    'token create ci --role operator',
    'token create auditor --expires-in 30d',
  ])
    .addOption(new Option('--role <role>', 'what it may do').choices(ROLES).default('viewer'))
    .option('--expires-in <duration>', 'how long it works; by default until it is revoked', life)
    .action(async (name, options) => (await commands()).create(name, options));

  define(token, 'list', 'list tokens', ['token list'], { isDefault: true }).action(async (options) =>
    (await commands()).list(options),
  );

  define(token, 'revoke <name>', 'revoke a token at once', ['token revoke ci']).action(async (name, options) =>
    (await commands()).revoke(name, options),
  );

  define(token, 'whoami', 'show the name and role that commands are run with', ['token whoami --url URL']).action(
    async (options) => (await commands()).identify(options),
  );

  withPaging(define(program, 'audit [run]', 'list who did what, newest first', ['audit', 'audit RUN']))
    .option('--project <name>', 'only this project')
    .action(async (run, options) => (await commands()).audit(run, options));
};
