import type * as z from 'zod';
import type { Operation } from '../../api/operation.js';
import type * as operations from '../../api/operations/index.js';
import type { Problem } from '../../model/errors.js';
import { setting } from '../ui/setting.js';

type Operations = typeof operations;
export type Name = keyof Operations;
export type Input<N extends Name> = z.input<Operations[N]['input']>;
export type Output<N extends Name> = z.output<Operations[N]['output']>;
export type ItemOf<N extends Name> = Output<N> extends { items: (infer Item)[] } ? Item : never;

export const ROUTES: Record<Name, Pick<Operation, 'method' | 'path' | 'role'>> = JSON.parse(
  document.getElementById('routes')?.textContent ?? '{}',
);

export const token = setting('token');

/** `refused` says that the server, and not the user, ended the last sign-in. */
export const session = { refused: false };

/** A refusal by the server. Its status is 0 if the server could not be reached. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly problems: Problem[] = [],
    /** The run that stands in the way. */
    readonly run?: string,
  ) {
    super(message);
  }
}

async function errorOf(response: Response): Promise<ApiError> {
  // A gateway in front of the API answers in its own words.
  const { code = 'HttpError', detail, problems, run } = await response.json().catch(() => ({}));
  return new ApiError(response.status, code, detail ?? `The server answered ${response.status}.`, problems, run);
}

async function send(url: string, init: RequestInit, bearer: string | null): Promise<Response> {
  const headers = { ...init.headers, ...(bearer && { Authorization: `Bearer ${bearer}` }) };
  const response = await fetch(url, { ...init, headers }).catch(() => {
    throw new ApiError(0, 'Unreachable', 'The server cannot be reached.');
  });
  if (response.ok) return response;
  if (response.status === 401 && bearer !== null && bearer === token.get()) {
    session.refused = true;
    token.set(null);
  }
  throw await errorOf(response);
}

interface CallOptions {
  /** In place of the token that is signed in. */
  bearer?: string | null;
  /** An idempotency key. */
  key?: string;
}

function request<N extends Name>(
  name: N,
  input: Input<N>,
  { bearer = token.get(), key }: CallOptions = {},
): Promise<Response> {
  const { method, path } = ROUTES[name];
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const url = `/api/v1${path}`.replace(/\{(\w+)\}/g, (_, field: string) => {
    const value = fields.get(field);
    fields.delete(field);
    return encodeURIComponent(String(value));
  });
  if (method === 'get' || method === 'delete') {
    const pairs = [...fields].flatMap(([field, value]) => [value].flat().map((one) => [field, String(one)]));
    return send(`${url}?${new URLSearchParams(pairs)}`, { method }, bearer);
  }
  const body = JSON.stringify(Object.fromEntries(fields));
  return send(
    url,
    { method, body, headers: { 'Content-Type': 'application/json', ...(key && { 'Idempotency-Key': key }) } },
    bearer,
  );
}

export async function call<N extends Name>(name: N, input: Input<N>, options?: CallOptions): Promise<Output<N>> {
  return (await request(name, input, options)).json();
}

/** Calls an operation that answers with a file. */
export async function fetchFile<N extends Name>(name: N, input: Input<N>): Promise<Blob> {
  return (await request(name, input)).blob();
}

/** Returns the id under which an operation can take the file. */
export async function uploadFile(file: File): Promise<string> {
  const { upload, url } = await call('createUpload', { bytes: file.size });
  // A presigned address lies on another server, which must not get the token.
  await send(url, { method: 'PUT', body: await file.arrayBuffer() }, url.startsWith('/') ? token.get() : null);
  return upload;
}
