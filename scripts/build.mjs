// Builds dist/. With --types it also writes the declarations that the package ships.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

// Each file of scripts/build makes one part of dist/. A part's `finish` may use what the others have made.
const parts = await Promise.all(readdirSync('scripts/build').map((file) => import(`./build/${file}`)));
await Promise.all(parts.map((part) => part.default()));
for (const part of parts) part.finish?.();
chmodSync('dist/millrace.js', 0o755);

if (process.argv.includes('--types'))
  execFileSync(process.execPath, ['scripts/types.mjs', 'dist/types'], { stdio: 'inherit' });
