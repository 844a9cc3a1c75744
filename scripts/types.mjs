// Writes the package's type declarations into the given folder: those that its entry points reach, and no others.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { importsOf } from './imports.mjs';

const folder = resolve(process.argv[2]);
const cwd = fileURLToPath(new URL('..', import.meta.url));
const own = JSON.parse(readFileSync(join(cwd, 'package.json'), 'utf8'));
const installed = Object.keys({ ...own.dependencies, ...own.peerDependencies });

const flags = ['--declaration', '--emitDeclarationOnly', '--noCheck', '--outDir', folder];
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...flags], { cwd, stdio: 'inherit' });

const reached = new Set(
  Object.values(own.exports).flatMap(({ types }) => (types ? join(folder, types.replace('./dist/types/', '')) : [])),
);
for (const file of reached) {
  for (const name of importsOf(readFileSync(file, 'utf8'))) {
    if (name.startsWith('.')) reached.add(resolve(dirname(file), name.replace(/\.js$/, '.d.ts')));
    else if (!name.startsWith('node:') && !installed.some((other) => `${name}/`.startsWith(`${other}/`)))
      throw new Error(`${file} is public and imports ${name}, which users do not install.`);
  }
}
for (const file of readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  if (file.endsWith('.d.ts') && !reached.has(file)) rmSync(file);
