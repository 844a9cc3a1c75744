import { readdir } from 'node:fs/promises';
import { delimiter } from 'node:path';
import { JobError } from '../../model/errors.js';
import { argumentsOf, splitWords } from './command-line.js';
import { badProperty, type JobProperties, type Piece } from './properties.js';

export const BUILT_IN_TYPES = ['command', 'noop', 'flow', 'javaprocess'];

export const templateProperty = (type: string): string => `millrace.type.${type}`;

const templateVariable = (type: string): string => `MILLRACE_JOB_TYPE_${type.toUpperCase().replace(/\W/g, '_')}`;

export function mappingAdvice(type: string): string {
  return (
    `Map it to a command: set the property ${templateProperty(type)}, or ${templateVariable(type)} where jobs run, ` +
    `to a command line such as: ${type} -f \${${type}.script}`
  );
}

/** What a job runs is for the project's files to say. A run may only fill in their blanks. */
function written(properties: JobProperties, name: string): Piece[] | undefined {
  if (properties.raw(name)?.given)
    throw badProperty(`"${name}" was given at run time, but only the project's files may say what a job runs.`);
  return properties.pieces(name);
}

function commandsFrom(properties: JobProperties, first: string): string[][] {
  const commands: string[][] = [];
  for (let name = first; properties.raw(name) || name === first; name = `${first}.${commands.length}`) {
    const argv = argumentsOf(splitWords(written(properties, name) ?? []));
    if (argv.length === 0)
      throw badProperty(`The property "${name}" is ${properties.raw(name) ? 'empty' : 'missing'}.`);
    commands.push(argv);
  }
  return commands;
}

async function javaCommand(properties: JobProperties, cwd: string): Promise<string[]> {
  const setting = (name: string): string | undefined => written(properties, name) && properties.get(name)?.trim();
  const list = (name: string): string[] => (setting(name) ?? '').split(/\s*,\s*/).filter(Boolean);
  const mainClass = setting('java.class');
  if (!mainClass) throw badProperty('The property "java.class" is missing.');
  const jars = async (): Promise<string[]> => (await readdir(cwd)).filter((name) => name.endsWith('.jar')).sort();
  const classpath = [...list('global.classpaths'), ...(setting('classpath') ? list('classpath') : await jars())];
  return [
    'java',
    ...['global.jvm.args', 'jvm.args'].flatMap((name) => argumentsOf(splitWords(written(properties, name) ?? []))),
    `-Xms${properties.get('Xms')?.trim() ?? '64M'}`,
    `-Xmx${properties.get('Xmx')?.trim() ?? '256M'}`,
    ...(classpath.length > 0 ? ['-cp', classpath.join(delimiter)] : []),
    mainClass,
    ...argumentsOf(splitWords(properties.pieces('main.args') ?? [])),
  ];
}

/** The commands of a job, all resolved before the first one runs. */
export async function commandsOf(type: string, properties: JobProperties, cwd: string): Promise<string[][]> {
  if (type === 'command') return commandsFrom(properties, 'command');
  if (type === 'javaprocess') return [await javaCommand(properties, cwd)];
  const name = templateProperty(type);
  const fallback = process.env[templateVariable(type)];
  if (!properties.raw(name) && fallback) properties.addWritten({ [name]: fallback });
  if (properties.raw(name)) return commandsFrom(properties, name);
  const error = new JobError('UnknownJobType', `There is no job type "${type}". ${mappingAdvice(type)}`, {
    permanent: true,
  });
  throw Object.assign(error, { stack: undefined });
}
