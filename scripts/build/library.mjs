import { build } from 'esbuild';
import { forNode } from '../bundling.mjs';

/** The command and the package's entry points. They share chunks, so that a class is the same class in all. */
export default function buildLibrary() {
  return build({
    ...forNode,
    entryPoints: {
      millrace: 'bin/millrace.ts',
      index: 'lib/sdk/index.ts',
      testing: 'lib/testing/index.ts',
    },
    outdir: 'dist',
    splitting: true,
    minifyWhitespace: true,
    minifySyntax: true,
    chunkNames: 'chunks/[name]-[hash]',
    external: ['libsql', 'esbuild'],
  });
}
