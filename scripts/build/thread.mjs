import { build } from 'esbuild';
import { forNode } from '../bundling.mjs';

/** The program of a job's thread. It is built apart, so that a thread loads nothing that it does not need. */
export default function buildThread() {
  return build({
    ...forNode,
    entryPoints: { thread: 'lib/sandbox/thread.ts' },
    outdir: 'dist',
    splitting: true,
    chunkNames: 'thread-chunks/[name]-[hash]',
  });
}
