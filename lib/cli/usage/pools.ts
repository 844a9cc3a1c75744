import { InvalidArgumentError, Option } from 'commander';
import { DURATION_HINT, parseDuration } from '../../model/duration.js';
import { POOL_LIMITS } from '../../model/pool-limits.js';
import { type AddCommands, define } from './define.js';

function slots(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) < 1 || Number(text) > POOL_LIMITS.slots)
    throw new InvalidArgumentError(`Use 1 to ${POOL_LIMITS.slots}.`);
  return Number(text);
}

function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined)
    throw new InvalidArgumentError(`For a duration, ${DURATION_HINT.replace('milliseconds, or ', '')}.`);
  return ms;
}

function lease(text: string): number {
  const ms = duration(text);
  if (ms < 5000 || ms > 3_600_000) throw new InvalidArgumentError('Use 5s to 1h.');
  return ms;
}

function label(text: string): string {
  if (!/^[\w.-]{1,64}$/.test(text)) throw new InvalidArgumentError('Use up to 64 letters, digits, _, . or -.');
  return text;
}

export const poolCommands: AddCommands = (program) => {
  define(program, 'pools', 'list the worker pools, with their workers and load', ['pools', 'pools --json']).action(
    async (options) => (await import('../commands/pools.js')).pools(options),
  );

  define(program, 'worker', "run a pool's jobs on this machine, for a deployment on AWS", [
    'worker --pool tools',
    'worker --pool tools --slots 8 --drain 10m',
  ])
    .addOption(new Option('--pool <name>', 'the pool to serve').makeOptionMandatory())
    .option('--slots <count>', 'how many jobs at once; by default one for each processor', slots)
    .option('--name <name>', "starts the worker's name; by default that of its host", label)
    .option('--folder <dir>', "where the worker makes its folder; by default the system's temporary one")
    .option('--start <command>', 'a line of shell that must succeed before the worker takes any work')
    .option('--drain <duration>', 'how long jobs may go on after SIGTERM; by default until they end', duration)
    .option('--lease <duration>', 'how long the worker may be silent before its work is lost (30s)', lease)
    .option('--steady', 'serve the jobs that opt out of Spot, in a pool that uses it')
    .hook('preAction', (command) => {
      const typed = ['url', 'data'].find((name) => command.getOptionValueSource(name) === 'cli');
      if (typed) command.error(`error: a worker talks to AWS itself, so it takes no --${typed}`);
    })
    .action(async (options) => (await import('../commands/worker.js')).worker(options));
};
