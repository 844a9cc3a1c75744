import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';

/** JSON as Azkaban lays it out. Clients and shell scripts search for text such as `"error" : "session"`. */
function layOut(value: unknown, indent = ''): string {
  if (Array.isArray(value))
    return value.length === 0 ? '[ ]' : `[ ${value.map((item) => layOut(item, indent)).join(', ')} ]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const fields = Object.entries(value)
    .filter(([, field]) => field !== undefined)
    .map(([name, field]) => `${indent}  ${JSON.stringify(name)} : ${layOut(field, `${indent}  `)}`);
  return fields.length === 0 ? '{}' : `{\n${fields.join(',\n')}\n${indent}}`;
}

export function answerJson(c: Context, value: object, status: ContentfulStatusCode = 200): Response {
  return c.body(layOut(value), status, { 'Content-Type': 'application/json; charset=utf-8' });
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** Apostrophes stay, as in Azkaban: a client looks for "Project 'name' was successfully deleted". */
export function escapeHtml(text: string): string {
  return text.replace(/[&<>"]/g, (mark) => ENTITIES[mark] as string);
}

export function answerPage(c: Context, body: string[]): Response {
  const head = ['<!DOCTYPE html>', '<html lang="en">', '<meta charset="utf-8">', '<title>Millrace</title>'];
  return c.html([...head, ...body, '<p><a href="./">Open the console</a></p>', '</html>', ''].join('\n'));
}

/** Clients know that their session is over by one of the two lines that Azkaban's own login page has. */
export function answerLoginPage(c: Context): Response {
  return answerPage(c, [
    '<p>There is no session. POST action=login with the name of a token as username, and the token as password.</p>',
    '<template>',
    '  <script type="text/javascript" src="/js/azkaban/view/login.js"></script>',
    '</template><!-- /.login -->',
  ]);
}
