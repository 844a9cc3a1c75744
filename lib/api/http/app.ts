import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { DISK_FULL, isDiskFull, Refusal } from '../../model/errors.js';
import type { Services } from '../../runtime/services.js';
import { INTERNAL_ERROR, problem, problemOf } from '../problem.js';
import { API_ROOT } from '../protocol.js';
import type { AppContext } from './context.js';
import { type AdminToken, Gate } from './gate.js';
import { linkLargeAnswers } from './large-answers.js';
import { MOUNTS } from './mounts.js';
import { answerProblem } from './problems.js';
import { addApiRoutes } from './routes.js';

export interface AppOptions extends Pick<AppContext, 'services' | 'addressOf'> {
  adminToken: AdminToken;
  /** Sees each request first, and throws a Refusal to turn it away. */
  screen?(c: Context): void;
}

/** A route may set any of these itself. */
function safetyHeaders({ blobs }: Services): Record<string, string> {
  const policy = [
    "default-src 'self'",
    "style-src 'self' 'unsafe-inline'",
    "img-src 'self' data:",
    "font-src 'self' data:",
    `connect-src 'self' ${blobs.links?.origin ?? ''}`.trim(),
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
  ];
  return {
    'Cache-Control': 'no-store',
    'Content-Security-Policy': policy.join('; '),
    'Cross-Origin-Opener-Policy': 'same-origin',
    'Referrer-Policy': 'same-origin',
    'X-Content-Type-Options': 'nosniff',
  };
}

function guard({ services, screen }: AppOptions): MiddlewareHandler {
  const headers = Object.entries(safetyHeaders(services));
  return (c, next) => {
    for (const [name, value] of headers) c.header(name, value);
    screen?.(c);
    return next();
  };
}

/** The one HTTP application. Lambda and `millrace serve` both serve it. */
export function createApp(options: AppOptions): Hono {
  const { services, addressOf, adminToken } = options;
  const context: AppContext = { services, addressOf, gate: new Gate(services, adminToken) };
  const app = new Hono();
  app.use(guard(options));
  if (services.blobs.links) app.use(linkLargeAnswers(services, services.blobs.links));
  addApiRoutes(app, context);
  for (const mount of MOUNTS) mount(app, context);
  app.notFound((c) =>
    answerProblem(c, problem(404, 'NoSuchRoute', `There is no such route. ${API_ROOT}/openapi.json lists them.`)),
  );
  app.onError((error, c) => {
    if (error instanceof Refusal) return answerProblem(c, problemOf(error));
    if (error instanceof HTTPException) return answerProblem(c, problem(error.status, 'BadRequest', error.message));
    // A client that left in mid-request is no fault of ours.
    if (!c.req.raw.signal.aborted) services.report(error);
    return answerProblem(c, isDiskFull(error) ? problem(507, 'DiskFull', DISK_FULL) : INTERNAL_ERROR);
  });
  return app;
}
