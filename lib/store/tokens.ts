import type { Role } from '../model/access.js';
import { ABSENT, type Item, type Key, queryAll, type Store } from '../ports/store.js';

/* These records go in `Ports.tokens`. Each token has two: one found by its digest, and one by its name. */

export interface TokenRecord {
  name: string;
  role: Role;
  /** The SHA-256 of the token, which has too much entropy to need a slow hash. */
  digest: string;
  createdAt: number;
  createdBy: string;
  expiresAt?: number | undefined;
}

const NAMES = '#tokens';

function digestKey(digest: string): Key {
  return { pk: `#token/${digest}`, sk: 'token' };
}

export async function findTokenByDigest(tokens: Store, digest: string): Promise<TokenRecord | undefined> {
  return (await tokens.get<TokenRecord>(digestKey(digest)))?.data;
}

export function readTokens(tokens: Store): Promise<Item<TokenRecord>[]> {
  return queryAll(tokens, { pk: NAMES });
}

/** False if the name is taken. */
export function addToken(tokens: Store, token: TokenRecord): Promise<boolean> {
  return tokens.write([
    { put: { pk: NAMES, sk: token.name }, data: token, expect: ABSENT },
    { put: digestKey(token.digest), data: token },
  ]);
}

/** False if it has gone already, which keeps a newer token of the same name safe. */
export function removeToken(tokens: Store, { name, digest }: TokenRecord): Promise<boolean> {
  return tokens.write([{ delete: { pk: NAMES, sk: name } }, { delete: digestKey(digest), expect: ABSENT + 1 }]);
}
