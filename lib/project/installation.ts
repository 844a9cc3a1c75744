import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** The root of this package, found by its own name, so that it is the same from the sources and from `dist`. */
export const PACKAGE_ROOT = dirname(createRequire(import.meta.url).resolve('millrace/package.json'));

export const THREAD_PROGRAM = join(PACKAGE_ROOT, 'dist', 'thread.js');
