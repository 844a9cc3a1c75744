import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** PostgreSQL refuses to run as root, and the user that it runs as instead cannot read root's home. */
const CACHE = join(process.getuid?.() === 0 ? '/var/cache' : join(homedir(), '.cache'), 'millrace', 'peers');

/** What a peer needs. None of it is a dependency of Millrace. */
export interface Needs {
  /** The conda-forge package of its server, and a program in it. */
  server: { conda: string; program: string };
  npm: Record<string, string>;
}

const QUIET = { stdio: ['ignore', 2, 2] } satisfies Parameters<typeof execFileSync>[2];

function installServer({ conda, program }: Needs['server']): string {
  const prefix = join(CACHE, conda);
  if (existsSync(join(prefix, 'bin', program))) return join(prefix, 'bin');
  if (spawnSync('micromamba', ['--version']).error)
    throw new Error(`Install micromamba: the benchmark gets ${conda} from conda-forge.`);
  execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', conda], QUIET);
  return join(prefix, 'bin');
}

/** Returns the folder of the peer's server programs, and the folder where its driver can import its client. */
export function install(name: string, { server, npm }: Needs): { bin: string; folder: string } {
  const folder = join(CACHE, `${name}-client`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, dependencies: npm }));
  execFileSync(
    'npm',
    ['install', '--prefix', folder, '--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error'],
    QUIET,
  );
  cpSync('bench/peers/drivers', folder, { recursive: true });
  return { bin: installServer(server), folder };
}
