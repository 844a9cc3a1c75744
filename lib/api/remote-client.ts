import { randomUUID } from 'node:crypto';
import { invalid, messageOf, Refusal } from '../model/errors.js';
import { sleep, systemClock } from '../ports/clock.js';
import type { Client } from './client.js';
import { type Download, download } from './download.js';
import type { Operation } from './operation.js';
import { refusalOf } from './problem.js';
import { API_ROOT, pathFields, problemView, takesBody } from './protocol.js';

/** Long enough in all for a server to be started again. */
const RETRY_DELAYS_MS = [100, 300, 1000, 2000, 4000, 8000, 15_000];
/** A server that has never answered is more likely at another address than down for a moment. */
const FIRST_RETRIES = 2;
const ANSWER_MS = 60_000;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** A failure that another try may not meet. The request may or may not have been carried out. */
class Outage extends Error {}

/** Takes an address as people paste it, such as a sign-in link. It never repeats the text, which may hold a token. */
export function parseServer(address: string, givenToken: string | undefined): { base: string; token: string } {
  const url = /^\s*https?:\/\//i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
  if (!url || url.username || url.password)
    throw invalid("The server's address must look like https://HOST or http://127.0.0.1:PORT.");
  if (url.protocol === 'http:' && !LOOPBACK.test(url.hostname))
    throw invalid(`Use https:// for ${url.host}. Over http:// others on the network could read the token.`);
  const token = (new URLSearchParams(url.hash.slice(1)).get('token') ?? givenToken)?.trim();
  if (!token) throw new Refusal('unauthenticated', 'NoToken', `Set MILLRACE_TOKEN to a token of ${url.origin}.`);
  checkTokenText(token);
  return { base: url.origin + url.pathname.replace(/(\/api\/v1)?\/*$/, ''), token };
}

export function checkTokenText(token: string): void {
  if (!/^[!-~]+$/.test(token)) throw invalid('MILLRACE_TOKEN must be ASCII with no spaces, as it is sent in a header.');
}

function queryOf(fields: Record<string, unknown>): string {
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    [value ?? []]
      .flat()
      .map((part): [string, string] => [name, typeof part === 'string' ? part : JSON.stringify(part)]),
  );
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

function requestOf({ method, path }: Operation, input: object): { target: string; body?: string } {
  const fields: Record<string, unknown> = { ...input };
  let target = API_ROOT + path;
  for (const field of pathFields(path)) {
    const value = String(fields[field]);
    // These would lead to another route, whatever their encoding.
    if (/^\.{0,2}$/.test(value)) throw invalid(`There is no ${field} "${value}".`, field);
    target = target.replace(`{${field}}`, encodeURIComponent(value));
    delete fields[field];
  }
  return takesBody(method) ? { target, body: JSON.stringify(fields) } : { target: target + queryOf(fields) };
}

function fileOf({ headers, body }: Response): Download {
  const [, name = 'download'] = /filename\*=UTF-8''(.+)/.exec(headers.get('content-disposition') ?? '') ?? [];
  return { name: decodeURIComponent(name), type: headers.get('content-type') ?? '', body: body as Download['body'] };
}

async function failureOf(response: Response): Promise<Error> {
  const { status, statusText } = response;
  const problem = problemView.safeParse(await response.json().catch(() => undefined)).data;
  if (problem) return status >= 500 ? new Outage(problem.detail) : refusalOf(problem);
  if (status >= 500 || status === 429) return new Outage(`it answered ${status} ${statusText}`);
  const { origin } = new URL(response.url);
  return invalid(`${origin} answered ${status} ${statusText}, and not as Millrace would. Check the address.`);
}

/** Calls operations on a server. Reads and launches are tried again after an outage; a launch still runs only once. */
export class RemoteClient implements Client {
  private hasAnswered = false;

  constructor(private readonly server: { base: string; token: string }) {}

  readonly call: Client['call'] = async (typed, input, key) => {
    const operation = typed as unknown as Operation;
    const { method, repeats, output } = operation;
    const { target, body } = requestOf(operation, input);
    const launches = repeats === 'launch' || repeats === 'own';
    const once = key ?? (launches ? randomUUID() : undefined);
    const headers = {
      authorization: `Bearer ${this.server.token}`,
      ...(body && { 'content-type': 'application/json' }),
      // A header takes only ASCII.
      ...(once !== undefined && { 'idempotency-key': once.replace(/[^ -~]+/gu, encodeURIComponent) }),
    };
    const request = { method: method.toUpperCase(), headers, body };
    const url = this.server.base + target;
    const repeatable = method === 'get' || launches;
    const answer =
      output === download
        ? this.send(url, request, repeatable, fileOf)
        : // A redirect would turn a POST into a GET, whose answer would look like success.
          this.send(url, { ...request, redirect: 'manual' }, repeatable, (response) => response.json(), ANSWER_MS);
    return answer as never;
  };

  /** Sends content to the `url` of an upload. Only this server is given the token. */
  async put(url: string, body: Uint8Array): Promise<void> {
    const { base, token } = this.server;
    const own = url.startsWith('/');
    const request: RequestInit = { method: 'PUT', body, headers: own ? { authorization: `Bearer ${token}` } : {} };
    await this.send(own ? base + url : url, { ...request, redirect: 'manual' }, true, (answer) => answer.text());
  }

  private async send<T>(
    url: string,
    request: RequestInit,
    repeatable: boolean,
    read: (response: Response) => T | Promise<T>,
    withinMs?: number,
  ): Promise<T> {
    for (let retries = 0; ; retries++) {
      try {
        const response = await fetch(url, { ...request, signal: withinMs ? AbortSignal.timeout(withinMs) : null });
        if (!response.ok) throw await failureOf(response);
        const result = await read(response);
        this.hasAnswered = true;
        return result;
      } catch (error) {
        if (error instanceof Refusal) throw error;
        const { origin } = new URL(url);
        if (error instanceof SyntaxError) throw invalid(`${origin} did not answer with JSON. Check the address.`);
        const delay = this.hasAnswered || retries < FIRST_RETRIES ? RETRY_DELAYS_MS[retries] : undefined;
        if (!repeatable || delay === undefined) throw unreachable(origin, request, error);
        await sleep(systemClock, delay);
      }
    }
  }
}

function unreachable(origin: string, { method }: RequestInit, error: unknown): Refusal {
  const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
  const neverSent = method === 'GET' || ['ECONNREFUSED', 'ENOTFOUND'].includes(cause.code ?? '');
  const doubt = neverSent ? '' : ' The request may have been carried out, so look before you send it again.';
  const reason = (messageOf(cause) || cause.code)?.replace(/\.$/, '');
  return new Refusal('invalid', 'ServerUnavailable', `Cannot get an answer from ${origin}: ${reason}.${doubt}`);
}
