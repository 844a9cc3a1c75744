import type { Secrets } from '../index.js';
import { CLIENT_OPTIONS, once } from './clients.js';
import { unless } from './errors.js';

const connect = once(async () => {
  const { GetSecretValueCommand, SecretsManagerClient } = await import('@aws-sdk/client-secrets-manager');
  const client = new SecretsManagerClient(CLIENT_OPTIONS);
  return (SecretId: string) => client.send(new GetSecretValueCommand({ SecretId }));
});

/** Read each time, so that a rotation holds from the next attempt. */
export async function readSecret(id: string): Promise<string | undefined> {
  const secret = await unless(['ResourceNotFoundException'], (await connect())(id));
  return secret && (secret.SecretString ?? Buffer.from(secret.SecretBinary ?? []).toString('base64'));
}

/** A project's secret is named `PREFIX/PROJECT/NAME`. */
export function managedSecrets(prefix: string): Secrets {
  const idOf = (project: string, name: string): string => `${prefix}/${project}/${name}`;
  return {
    get: (project, name) => readSecret(idOf(project, name)),
    whereToSet: (project, name) =>
      `Create it with: aws secretsmanager create-secret --name ${idOf(project, name)} --secret-string VALUE`,
  };
}
