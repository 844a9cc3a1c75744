import { readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { accepts } from 'hono/accepts';
import { html, raw } from 'hono/html';
import { getMimeType } from 'hono/utils/mime';
import { PACKAGE_ROOT } from '../../project/installation.js';
import type { Services } from '../../runtime/services.js';
import * as operations from '../operations/index.js';
import type { Mount } from './context.js';

const FOLDER = join(PACKAGE_ROOT, 'dist', 'console');

/** Azkaban's `/manager`, `/executor`, `/schedule` and `POST /` are not among these. */
const PAGES = ['/', '/projects/*', '/runs/*', '/schedules/*', '/pools', '/tokens', '/audit'];

/** Stricter than the API's own: no inline style, and no way to turn text into markup. */
function policyFor({ blobs }: Services): string {
  return [
    "default-src 'none'",
    ...['script', 'style', 'font', 'img'].map((kind) => `${kind}-src 'self'`),
    `connect-src 'self' ${blobs.links?.origin ?? ''}`.trim(),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
}

/** The console knows operations by name alone. The page tells it where each is, so the two cannot drift apart. */
function shell(files: string[]) {
  const asset = (name: string) => `/assets/${files.find((file) => file.startsWith(`${name}-`))}`;
  const routes = Object.fromEntries(
    Object.entries(operations).map(([name, { method, path, role }]) => [name, { method, path, role }]),
  );
  return html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Millrace</title>
    <link rel="icon" href="${asset('icon')}">
    <link rel="stylesheet" href="${asset('styles')}">
    <script type="application/json" id="routes">${raw(JSON.stringify(routes))}</script>
    <script type="module" src="${asset('main')}"></script>
  </head>
  <body><div id="root"></div><noscript>The Millrace console needs JavaScript.</noscript></body>
</html>`;
}

/** The console's pages and files. They hold no data, so they need no token. Nothing is read until it is asked for. */
export const mountConsole: Mount = (app, { services }) => {
  const zipped = new Map<string, Uint8Array<ArrayBuffer>>();

  app.on('GET', PAGES, (c) =>
    c.html(shell(readdirSync(FOLDER)), 200, { 'Content-Security-Policy': policyFor(services) }),
  );

  app.get('/assets/:file', (c) => {
    const file = c.req.param('file');
    if (!readdirSync(FOLDER).includes(file)) return c.notFound();
    const read = () => readFileSync(join(FOLDER, file));
    const headers = {
      'Content-Type': getMimeType(file) as string,
      'Cache-Control': 'public, max-age=31536000, immutable',
      Vary: 'Accept-Encoding',
    };
    const encoding = accepts(c, { header: 'Accept-Encoding', supports: ['gzip'], default: 'identity' });
    if (encoding !== 'gzip' || extname(file) === '.woff2') return c.body(read(), 200, headers);
    const body = zipped.get(file) ?? gzipSync(read());
    zipped.set(file, body);
    return c.body(body, 200, { ...headers, 'Content-Encoding': 'gzip' });
  });
};
