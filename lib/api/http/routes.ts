import type { Context, Hono } from 'hono';
import { announcedBytes, checkLength, uploadBlob } from '../../deploy/uploads.js';
import { type Actor, requireRole } from '../../model/access.js';
import { Refusal } from '../../model/errors.js';
import { type Download, download } from '../download.js';
import { performOnce } from '../idempotency.js';
import type { Operation } from '../operation.js';
import * as exported from '../operations/index.js';
import { API_ROOT, pathFields } from '../protocol.js';
import type { AppContext } from './context.js';
import { answerFile } from './files.js';
import { readBody, readInput } from './input.js';
import { openApiDocument } from './openapi.js';

export const OPERATIONS = exported as unknown as Record<string, Operation>;

function bearerOf(c: Context, { gate, addressOf }: AppContext): Promise<Actor> {
  const [, token] = /^Bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '') ?? [];
  if (token === undefined)
    throw new Refusal('unauthenticated', 'NoToken', 'Send a token in the header "Authorization: Bearer TOKEN".');
  return gate.signIn(token, addressOf(c));
}

async function answer(c: Context, context: AppContext, operation: Operation): Promise<Response> {
  const actor = await bearerOf(c, context);
  requireRole(actor, operation.role);
  const input = await readInput(c, operation);
  const key = operation.method === 'get' ? undefined : c.req.header('idempotency-key');
  const output = await performOnce(context.services, operation, input, actor, key);
  return operation.output === download ? answerFile(c, context.services, output as Download) : c.json(output as object);
}

/** Takes the content of an upload where the blob store has no addresses of its own. */
async function receiveUpload(c: Context, context: AppContext, upload: string): Promise<Response> {
  const { services } = context;
  requireRole(await bearerOf(c, context), exported.createUpload.role);
  const bytes = await announcedBytes(services, upload);
  const content = await readBody(c, bytes);
  checkLength(content, bytes);
  await services.blobs.put(uploadBlob(upload), content);
  return c.body(null, 204);
}

export function addApiRoutes(app: Hono, context: AppContext): void {
  let document: object | undefined;
  app.get(`${API_ROOT}/openapi.json`, (c) => {
    document ??= openApiDocument(OPERATIONS);
    return c.json(document);
  });
  app.put(`${API_ROOT}/uploads/:upload`, (c) => receiveUpload(c, context, c.req.param('upload')));
  // So that `/runs/batch` is not taken for a run's id.
  const fixedFirst = Object.values(OPERATIONS).sort((a, b) => pathFields(a.path).length - pathFields(b.path).length);
  for (const operation of fixedFirst)
    app.on(operation.method, API_ROOT + operation.path.replace(/\{(\w+)\}/g, ':$1'), (c) =>
      answer(c, context, operation),
    );
}
