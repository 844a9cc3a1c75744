import { invalid, Refusal } from '../model/errors.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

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
