import { cpSync, readdirSync } from 'node:fs';

/** The files that `millrace init` writes. */
export default function copyStarter() {
  for (const file of readdirSync('examples/starter').filter((name) => name.endsWith('.ts')))
    cpSync(`examples/starter/${file}`, `dist/starter/${file}.txt`);
}
