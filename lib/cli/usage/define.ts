import { type Command, InvalidArgumentError } from 'commander';

/* The files of this folder say what commands take. They load a command's code only to run it, so that help is quick. */

export type AddCommands = (program: Command) => void;

export interface CommonOptions {
  data: string;
  json?: boolean;
}

/** Adds a command with the options that all take. */
export function define(parent: Command, usage: string, description: string, examples: string[]): Command {
  return parent
    .command(usage)
    .description(description)
    .optionsGroup('Common options:')
    .option('--data <dir>', 'the local data folder', '.millrace')
    .option('--json', 'print the result as JSON')
    .optionsGroup('Options:')
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  millrace ${example}`).join('\n')}`);
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Collects `name=value` pairs. A name given twice could mean either value, so it is refused. */
export function collectPairs(pair: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = pair.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as name=value.');
  const name = pair.slice(0, at);
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`"${name}" is given twice.`);
  return { ...earlier, [name]: pair.slice(at + 1) };
}
