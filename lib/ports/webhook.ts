import type { Message } from './messenger.js';

export const SEND_TIMEOUT_MS = 10_000;

/** Chat services show `text` and would obey `<!channel>` in it, so it has no angle brackets. `data` is exact. */
export function jsonOf({ id, subject, text, data }: Message): string {
  return JSON.stringify({ id, subject, text: text.replaceAll('<', '‹').replaceAll('>', '›'), ...data });
}

/** Posts a message as JSON. A redirect is a failure, as following one would turn the POST into a GET. */
export async function postWebhook(address: string, message: Message): Promise<void> {
  const url = new URL(address);
  const headers = new Headers({ 'content-type': 'application/json', 'idempotency-key': message.id });
  if (url.username) {
    const login = decodeURIComponent(`${url.username}:${url.password}`);
    headers.set('authorization', `Basic ${Buffer.from(login).toString('base64')}`);
    Object.assign(url, { username: '', password: '' });
  }
  const signal = AbortSignal.timeout(SEND_TIMEOUT_MS);
  const response = await fetch(url, { method: 'POST', headers, body: jsonOf(message), redirect: 'manual', signal });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`The webhook answered ${response.status}.`);
}
