import { fileURLToPath } from 'node:url';
import { JobError } from '../../model/errors.js';
import type { CommandLine } from '../../model/spec.js';
import type { CommandOptions, Conditional, RunOptions } from '../../sdk/options.js';
import { type AnyContext, type JobCall, openJob, outputOf, type StateHost } from './context.js';
import type { EntryScope } from './scope.js';

type Input = { call: JobCall };

export async function run(scope: EntryScope<StateHost>, { call }: Input): Promise<string | undefined> {
  const { options, ctx } = openJob<RunOptions<AnyContext, unknown>>(scope, call);
  return outputOf(ctx, () => options.run(ctx));
}

export async function when(scope: EntryScope<object>, { call }: Input): Promise<boolean> {
  const { options, ctx } = openJob<Conditional<AnyContext, unknown>>(scope, call);
  const verdict = await options.when?.(ctx);
  // A forgotten `return` must not skip a night's work in silence.
  if (verdict === undefined)
    throw new JobError('BadCondition', '`when` returned nothing; it must return true or false.', { permanent: true });
  return Boolean(verdict);
}

export function textOf(value: unknown, what: string): string {
  if (value instanceof URL) return value.protocol === 'file:' ? fileURLToPath(value) : value.href;
  if (['string', 'number', 'boolean', 'bigint'].includes(typeof value)) return String(value);
  throw new JobError('BadCommand', `${what} is ${value === null ? 'null' : typeof value}; it must be text.`, {
    permanent: true,
  });
}

export function shellLine(script: string): string[] {
  return ['sh', '-c', script];
}

export async function commandLine(scope: EntryScope<object>, { call }: Input): Promise<CommandLine> {
  const { options, ctx } = openJob<CommandOptions<AnyContext>>(scope, call);
  const { command, env = {} } = options;
  const argv =
    typeof command === 'function' ? await command(ctx) : typeof command === 'string' ? shellLine(command) : command;
  if (!Array.isArray(argv) || argv.length === 0) {
    throw new JobError(
      'BadCommand',
      "A `command` function must return a list, such as ['echo', value], so that no value can become shell syntax.",
      { permanent: true },
    );
  }
  const variables = Object.entries(typeof env === 'function' ? await env(ctx) : env);
  return {
    argv: argv.map((part, at) => textOf(part, `command[${at}]`)),
    env: Object.fromEntries(variables.map(([name, value]) => [name, textOf(value, `env.${name}`)])),
  };
}
