// Writes the package's type declarations into the given folder.
import { execFileSync } from 'node:child_process';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const flags = ['--declaration', '--emitDeclarationOnly', '--noCheck', '--outDir', resolve(process.argv[2])];
const cwd = fileURLToPath(new URL('..', import.meta.url));
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...flags], { cwd, stdio: 'inherit' });
