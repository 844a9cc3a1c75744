import type { Context } from 'hono';
import { requireRole } from '../../model/access.js';
import { invalid, Refusal } from '../../model/errors.js';
import type { AppContext } from '../http/context.js';
import { answerJson, answerLoginPage } from './answers.js';
import type { Call, Endpoint, Endpoints } from './call.js';
import { EXECUTOR } from './executions.js';
import { FLOWS } from './flows.js';
import { LOGS } from './logs.js';
import { isMultipart, type Params, readParams } from './params.js';
import { INDEX, PROJECTS } from './projects.js';
import { SCHEDULES } from './schedules.js';
import { identify, logIn, refuseOtherSites } from './sessions.js';
import { SLAS } from './slas.js';
import { tooLargeToUpload, UPLOAD, uploadLimit } from './upload.js';

export const SERVLETS: Record<string, Endpoints> = {
  '/': INDEX,
  '/index': INDEX,
  '/manager': { ...PROJECTS, ...UPLOAD, ...FLOWS },
  '/executor': { ...EXECUTOR, ...LOGS },
  '/schedule': { ...SCHEDULES, ...SLAS },
};

function callName(params: Params): string {
  return (
    params.optional('ajax') ??
    params.optional('action') ??
    ['delete', 'download'].find((name) => params.flag(name)) ??
    ''
  );
}

function answerStranger(c: Context, params: Params): Response {
  if (c.req.method !== 'POST')
    return params.optional('ajax') ? answerJson(c, { error: 'session' }) : answerLoginPage(c);
  if (isMultipart(c)) return c.text('Login error. Need username and password');
  if (c.req.header('x-requested-with') !== 'XMLHttpRequest') return answerLoginPage(c);
  return answerJson(c, { status: 'error', message: 'Invalid Session. Need to re-login' });
}

function unsupported(path: string, name: string): Refusal {
  const advice = /permission|proxy/i.test(name)
    ? 'Access goes by the role of each token: see "millrace token".'
    : `It supports: ${Object.keys(SERVLETS[path] ?? {})
        .filter(Boolean)
        .join(', ')}.`;
  return invalid(`Millrace does not support '${name}' on ${path}. ${advice}`);
}

async function admitUpload(c: Context, context: AppContext, start: Params): Promise<void> {
  const session = await identify(c, context, start);
  if (!session)
    throw invalid(
      'Login error. Send a valid session.id before the file: as an earlier part, in the query or as the cookie.',
    );
  if (session.byCookie) refuseOtherSites(c);
  requireRole(session.actor, 'admin');
}

/** Answers a request on one of Azkaban's paths. */
export async function answerAzkaban(c: Context, context: AppContext): Promise<Response> {
  const { services } = context;
  const known: Call['known'] = {};
  const answer = (result: object): Response =>
    result instanceof Response ? result : answerJson(c, { ...known, ...result });
  let endpoint: Endpoint | undefined;
  // Hono treats HEAD as GET, and here a GET can launch a flow.
  if (c.req.method === 'HEAD') return c.body(null, 405, { Allow: 'GET, POST' });
  try {
    const params = await readParams(c, uploadLimit(services), (start) => admitUpload(c, context, start));
    const name = callName(params);
    if (name === 'login' && c.req.method === 'POST') return answer(await logIn(c, context, params));
    const session = await identify(c, context, params);
    if (!session) return answerStranger(c, params);
    const endpoints = SERVLETS[c.req.path] as Endpoints;
    // This is how a client tests its session.
    if (name === '' && c.req.method === 'POST') return c.body(null, 200);
    endpoint = Object.hasOwn(endpoints, name) ? endpoints[name] : undefined;
    if (!endpoint) throw unsupported(c.req.path, name);
    if (endpoint.role !== 'viewer' && session.byCookie) refuseOtherSites(c);
    requireRole(session.actor, endpoint.role);
    return answer(await endpoint.handle({ c, services, actor: session.actor, params, known }));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.code === 'RequestTooLarge' && isMultipart(c))
      return answerJson(c, { error: tooLargeToUpload(services).message }, 400);
    return answer(endpoint?.refused?.(error, c) ?? { error: error.message });
  }
}
