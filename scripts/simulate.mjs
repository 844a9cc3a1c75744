// Builds the simulation and runs test/simulation/main.ts with this script's arguments.
import { build } from 'esbuild';
import { forNode } from './bundling.mjs';

await build({
  ...forNode,
  entryPoints: ['test/simulation/main.ts'],
  outdir: '.millrace-simulation',
  packages: 'external',
});
await import('../.millrace-simulation/main.js');
