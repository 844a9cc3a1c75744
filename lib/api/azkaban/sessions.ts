import { randomUUID } from 'node:crypto';
import type { Context } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { AZKABAN_LIMITS } from '../../azkaban/limits.js';
import type { Actor } from '../../model/access.js';
import { invalid, Refusal } from '../../model/errors.js';
import { sha256 } from '../../model/ids.js';
import type { Key } from '../../ports/store.js';
import { type Expiring, putExpiring } from '../../store/expiring.js';
import type { AppContext } from '../http/context.js';
import type { Params } from './params.js';

const COOKIE = 'azkaban.browser.session.id';

const sessionKey = (id: string): Key => ({ pk: '#sessions', sk: sha256(id) });

/** The username is the name of a token, and the password is the token. */
async function signIn(c: Context, { gate, addressOf }: AppContext, params: Params): Promise<Actor> {
  if (c.req.query('password') !== undefined)
    throw invalid('Incorrect Login. Send the password in the body, not in the URL.');
  try {
    const actor = await gate.signIn(params.text('password'), addressOf(c));
    if (actor.name === params.text('username')) return actor;
    throw invalid(`The username for this token is "${actor.name}".`);
  } catch (error) {
    throw error instanceof Refusal ? invalid(`Incorrect Login. ${error.message}`) : error;
  }
}

/** A session keeps its token's digest, so it ends when the token is revoked. */
export async function logIn(c: Context, context: AppContext, params: Params): Promise<object> {
  const { store, clock } = context.services;
  refuseOtherSites(c);
  await signIn(c, context, params);
  const id = randomUUID();
  const until = clock.now() + AZKABAN_LIMITS.sessionMs;
  await store.write([putExpiring(sessionKey(id), { until, value: sha256(params.text('password')) })]);
  setCookie(c, COOKIE, id, { path: '/', httpOnly: true, sameSite: 'Strict', secure: c.req.url.startsWith('https:') });
  return { 'session.id': id, status: 'success' };
}

async function holderOf({ services, gate }: AppContext, id: string | undefined): Promise<Actor | undefined> {
  const session = id ? await services.store.get<Expiring<string>>(sessionKey(id)) : undefined;
  return session && session.data.until > services.clock.now() ? gate.holderOf(session.data.value) : undefined;
}

/** `byCookie` says that a browser may have sent the proof without its user's knowing. */
export async function identify(
  c: Context,
  context: AppContext,
  params: Params,
): Promise<{ actor: Actor; byCookie: boolean } | undefined> {
  const named = await holderOf(context, params.optional('session.id'));
  const actor = named ?? (await holderOf(context, getCookie(c, COOKIE)));
  if (actor) return { actor, byCookie: !named };
  if (c.req.method !== 'POST' || params.optional('password') === undefined) return undefined;
  return { actor: await signIn(c, context, params), byCookie: false };
}

/** SameSite is not enough: another port or subdomain counts as the same site, and here a GET can change things. */
export function refuseOtherSites(c: Context): void {
  const site = c.req.header('sec-fetch-site');
  const from = c.req.header('origin') ?? c.req.header('referer');
  const isOwn = site
    ? site === 'same-origin'
    : !from || (URL.canParse(from) && new URL(from).host === new URL(c.req.url).host);
  if (!isOwn)
    throw new Refusal(
      'forbidden',
      'CrossSite',
      'A link or another site cannot change anything with the session cookie. Send session.id as a parameter.',
    );
}
