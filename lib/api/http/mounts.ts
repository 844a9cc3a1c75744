import { mountAzkaban } from '../azkaban/mount.js';
import { mountConsole } from './console.js';
import type { Mount } from './context.js';

/** What is served outside `/api/v1`. The first route that answers wins. */
export const MOUNTS: Mount[] = [
  // A load balancer needs no token to ask this.
  (app) => app.get('/health', (c) => c.json({ status: 'ok' })),
  mountAzkaban,
  mountConsole,
];
