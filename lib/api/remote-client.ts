import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type IncomingMessage, request as overHttp } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { invalid, messageOf, Refusal } from '../model/errors.js';
import { sleep, systemClock } from '../ports/clock.js';
import type { Client } from './client.js';
import { type Download, download } from './download.js';
import type { Operation } from './operation.js';
import { refusalOf } from './problem.js';
import { API_ROOT, checkKey, pathFields, problemView, takesBody } from './protocol.js';

/** Long enough in all for a server to be started again. */
const RETRY_DELAYS_MS = [100, 300, 1000, 2000, 4000, 8000, 15_000];
/** A server that has never answered is more likely at another address than down for a moment. */
const FIRST_RETRIES = 2;
const SILENCE_MS = 60_000;
const SEE_OTHER = 303;
const NEVER_SENT = ['ECONNREFUSED', 'ENOTFOUND'];

interface Request {
  url: string;
  method: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array | undefined;
}

/** Not `fetch`, whose loading would add half again to the time of a short command. */
async function exchange({ url, body, ...options }: Request): Promise<IncomingMessage> {
  const open = url.startsWith('https:') ? (await import('node:https')).request : overHttp;
  const request = open(url, { ...options, timeout: SILENCE_MS });
  request.on('timeout', () => request.destroy(new Error(`it was silent for ${SILENCE_MS / 1000} s`)));
  // Once there is an answer, a failure reaches whoever reads it.
  request.on('error', () => {});
  const [answer] = (await once(request.end(body), 'response')) as [IncomingMessage];
  const { location } = answer.headers;
  if (answer.statusCode !== SEE_OTHER || options.method !== 'GET' || !location || !options.headers) return answer;
  // A large download is fetched from the blob store, which must not get the token.
  answer.resume();
  return exchange({ url: location, method: 'GET' });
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

function fileOf(body: IncomingMessage): Download {
  const { 'content-disposition': disposition = '', 'content-type': type = '' } = body.headers;
  const [, name = 'download'] = /filename\*=UTF-8''(.+)/.exec(disposition) ?? [];
  return { name: decodeURIComponent(name), type, body };
}

/** A Refusal is final. After any other error, another try may do better. */
async function failureOf(origin: string, answer: IncomingMessage): Promise<Error> {
  const { statusCode: status = 0, statusMessage } = answer;
  const problem = problemView.safeParse(await json(answer).catch(() => undefined)).data;
  if (problem) return status >= 500 ? new Error(problem.detail) : refusalOf(problem);
  if (status >= 500 || status === 429) return new Error(`it answered ${status} ${statusMessage}`);
  return invalid(`${origin} answered ${status} ${statusMessage}, and not as Millrace would. Check the address.`);
}

function unavailable(origin: string, error: NodeJS.ErrnoException, inDoubt: boolean): Refusal {
  const doubt = inDoubt ? ' The request may have been carried out, so look before you send it again.' : '';
  const reason = (messageOf(error) || error.code)?.replace(/\.$/, '');
  return new Refusal('invalid', 'ServerUnavailable', `Cannot get an answer from ${origin}: ${reason}.${doubt}`);
}

/** Calls operations on a server. Reads and launches are tried again after an outage; a launch still runs only once. */
export class RemoteClient implements Client {
  private hasAnswered = false;

  constructor(private readonly server: { base: string; token: string }) {}

  readonly call: Client['call'] = async (typed, input, givenKey) => {
    const operation = typed as unknown as Operation;
    const { method, repeats, output } = operation;
    const { target, body } = requestOf(operation, input);
    const launches = repeats === 'launch' || repeats === 'own';
    const key = givenKey ?? (launches ? randomUUID() : undefined);
    const headers = {
      authorization: `Bearer ${this.server.token}`,
      ...(body && { 'content-type': 'application/json' }),
      ...(key !== undefined && { 'idempotency-key': checkKey(key) }),
    };
    const request = { url: this.server.base + target, method: method.toUpperCase(), headers, body };
    return this.send(request, method === 'get' || launches, output === download ? fileOf : json) as never;
  };

  /** Sends content to the `url` of an upload. Only this server is given the token. */
  async put(url: string, body: Uint8Array): Promise<void> {
    const { base, token } = this.server;
    const place = url.startsWith('/') ? { url: base + url, headers: { authorization: `Bearer ${token}` } } : { url };
    await this.send({ ...place, method: 'PUT', body }, true, text);
  }

  private async send(request: Request, repeatable: boolean, read: (answer: IncomingMessage) => unknown) {
    const { origin } = new URL(request.url);
    let doubtful: NodeJS.ErrnoException | undefined;
    for (let retries = 0; ; retries++) {
      try {
        const answer = await exchange(request);
        if (Number(answer.statusCode) >= 300) throw await failureOf(origin, answer);
        const result = await read(answer);
        this.hasAnswered = true;
        return result;
      } catch (thrown) {
        if (thrown instanceof Refusal) throw thrown;
        if (thrown instanceof SyntaxError) throw invalid(`${origin} did not answer with JSON. Check the address.`);
        const error = thrown as NodeJS.ErrnoException;
        if (!NEVER_SENT.includes(error.code ?? '')) doubtful = error;
        const delay = this.hasAnswered || retries < FIRST_RETRIES ? RETRY_DELAYS_MS[retries] : undefined;
        if (!repeatable || delay === undefined)
          throw unavailable(origin, doubtful ?? error, doubtful !== undefined && request.method !== 'GET');
        await sleep(systemClock, delay);
      }
    }
  }
}
