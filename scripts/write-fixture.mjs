// Writes the stored-data fixture of the current format: see docs/data.md.
import { build } from 'esbuild';
import './build.mjs';
import { forNode } from './bundling.mjs';

await build({
  ...forNode,
  entryPoints: ['test/data/fixture/write.ts'],
  outdir: '.millrace-bench',
  packages: 'external',
});
await import('../.millrace-bench/write.js');
