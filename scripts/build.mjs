// Builds dist/. With --types it also writes the declarations that the package ships.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { noticesOf } from './notices.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

// Each file of scripts/build makes one part of dist/, and returns esbuild's results.
// A part's `finish` may use what the others have made.
const parts = await Promise.all(readdirSync('scripts/build').map((file) => import(`./build/${file}`)));
const results = await Promise.all(parts.map((part) => part.default()));
writeFileSync('dist/THIRD-PARTY-NOTICES.txt', noticesOf(results.flat().filter(Boolean)));
for (const part of parts) part.finish?.();
chmodSync('dist/millrace.js', 0o755);

if (process.argv.includes('--types'))
  execFileSync(process.execPath, ['scripts/types.mjs', 'dist/types'], { stdio: 'inherit' });
