import { build } from 'esbuild';
import { forNode } from '../bundling.mjs';

/** The construct, the program with which it loads a project, and the app that `cdk deploy` runs in a checkout. */
export default function buildCdk() {
  return build({
    ...forNode,
    entryPoints: { index: 'lib/cdk/index.ts', 'pack-project': 'bin/pack-project.ts', app: 'bin/app.ts' },
    outdir: 'dist/cdk',
    splitting: true,
    external: ['esbuild', 'aws-cdk-lib', 'constructs'],
  });
}
