// Builds the benchmarks and runs bench/main.ts with this script's arguments.
import { build } from 'esbuild';
import { forNode } from './bundling.mjs';

await build({
  ...forNode,
  entryPoints: ['bench/*.ts', 'bench/features/*.ts'],
  outdir: '.millrace-bench',
  packages: 'external',
});
await import('../.millrace-bench/main.js');
