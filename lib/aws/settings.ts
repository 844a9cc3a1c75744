/** What a deployment's functions must know of it. The construct puts these in their environment. */
export interface Settings {
  /** Starts the names of the deployment's machines and secrets. */
  name: string;
  table: string;
  bucket: string;
  /** The ARN of the function that runs projects registered through the API. */
  runner: string;
  /** The role that state machines run as. */
  machineRole: string;
}

const VARIABLES: Record<keyof Settings, string> = {
  name: 'MILLRACE_NAME',
  table: 'MILLRACE_TABLE',
  bucket: 'MILLRACE_BUCKET',
  runner: 'MILLRACE_RUNNER',
  machineRole: 'MILLRACE_MACHINE_ROLE',
};

export function toEnvironment(settings: Settings): Record<string, string> {
  return Object.fromEntries(Object.entries(VARIABLES).map(([key, name]) => [name, settings[key as keyof Settings]]));
}

export function readVariable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`The environment variable ${name} is not set`);
  return value;
}

export function readSettings(): Settings {
  const entries = Object.entries(VARIABLES).map(([key, name]) => [key, readVariable(name)]);
  return Object.fromEntries(entries);
}

export function secretPrefix(name: string): string {
  return `millrace/${name}`;
}
