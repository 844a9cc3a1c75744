import type { Handler } from 'hono';
import type { Mount } from '../http/context.js';

/** Azkaban's paths. Their code loads at the first request, so it costs nothing to those who never use them. */
export const mountAzkaban: Mount = (app, context) => {
  const answer: Handler = async (c) => (await import('./routes.js')).answerAzkaban(c, context);
  app.on(['GET', 'POST'], ['/index', '/manager', '/executor', '/schedule'], answer);
  app.post('/', answer);
};
