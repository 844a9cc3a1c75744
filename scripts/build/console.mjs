import { build } from 'esbuild';

/** The console's files. A name holds the hash of its content, so a browser may keep the file for good. */
export default function buildConsole() {
  return build({
    entryPoints: { main: 'lib/console/main.tsx', styles: 'lib/console/styles/index.css', icon: 'lib/console/icon.svg' },
    outdir: 'dist/console',
    entryNames: '[name]-[hash]',
    bundle: true,
    format: 'esm',
    minify: true,
    target: ['chrome123', 'firefox120', 'safari17.5'],
    loader: { '.woff2': 'file', '.svg': 'copy' },
    metafile: true,
    logLevel: 'warning',
  });
}
