import { randomBytes } from 'node:crypto';
import { FIRST_ADMIN } from '../model/access.js';
import { conflict, notFound } from '../model/errors.js';
import { sha256 } from '../model/ids.js';
import { suggest } from '../model/suggest.js';
import type { Services } from '../runtime/services.js';
import { addToken, readTokens, removeToken, type TokenRecord } from '../store/tokens.js';

/** The prefix lets a secret scanner know one. */
export function newToken(): string {
  return `millrace_${randomBytes(24).toString('hex')}`;
}

/** The token itself is returned here and kept nowhere. */
export async function issueToken(
  { tokens, clock }: Services,
  request: Pick<TokenRecord, 'name' | 'role' | 'createdBy' | 'expiresAt'>,
): Promise<{ token: string; record: TokenRecord }> {
  const token = newToken();
  const record = { ...request, digest: sha256(token), createdAt: clock.now() };
  if (request.name === FIRST_ADMIN.name || !(await addToken(tokens, record)))
    throw conflict('NameTaken', `There is already a token named "${request.name}". Pick another name.`);
  return { token, record };
}

export async function withdrawToken({ tokens }: Services, name: string): Promise<TokenRecord> {
  if (name === FIRST_ADMIN.name)
    throw conflict(
      'FirstAdmin',
      "The first admin's token is not stored here. Change MILLRACE_TOKEN, or on AWS the secret that holds it.",
    );
  const all = (await readTokens(tokens)).map(({ data }) => data);
  const record = all.find((token) => token.name === name);
  if (!record) {
    const names = all.map((token) => token.name);
    throw notFound(`There is no token "${name}". ${suggest(name, names)}`);
  }
  await removeToken(tokens, record);
  return record;
}
