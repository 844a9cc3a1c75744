import { cpSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { forNode } from '../bundling.mjs';

/** The code of every Lambda function. It is laid out like the package, so each part finds the others as it does here. */
const ASSET = 'dist/lambda';

// The SDK is bundled: only the parts that are used load, and at the version that the tests ran.
const forLambda = {
  ...forNode,
  outdir: `${ASSET}/dist`,
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  external: ['libsql', 'esbuild'],
};

export default function buildFunctions() {
  return Promise.all([
    build({ ...forLambda, entryPoints: ['functions/*.ts'], chunkNames: 'chunks/[name]-[hash]' }),
    build({ ...forLambda, entryPoints: ['lib/sandbox/thread.ts'], chunkNames: 'thread-chunks/[name]-[hash]' }),
  ]);
}

export function finish() {
  const manifest = { name: 'millrace', type: 'module', exports: { './package.json': './package.json' } };
  writeFileSync(`${ASSET}/package.json`, JSON.stringify(manifest));
  for (const path of ['dist/console', 'dist/THIRD-PARTY-NOTICES.txt'])
    cpSync(path, `${ASSET}/${path}`, { recursive: true });
}
