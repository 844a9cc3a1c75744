import { JobError } from '../model/errors.js';
import type { Services } from './services.js';

export async function readSecrets(
  { secrets }: Services,
  project: string,
  names: readonly string[],
): Promise<Record<string, string>> {
  const read = async (name: string): Promise<[string, string]> => {
    const value = await secrets.get(project, name);
    if (value === undefined)
      throw new JobError('MissingSecret', `The secret ${name} is not set. ${secrets.whereToSet(project, name)}`);
    return [name, value];
  };
  return Object.fromEntries(await Promise.all(names.map(read)));
}
