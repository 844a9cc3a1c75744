import type { Secrets } from '../index.js';

export const environmentSecrets: Secrets = {
  get: async (_project, name) => process.env[name],
  whereToSet: (_project, name) => `Set the environment variable ${name} where Millrace runs.`,
};
