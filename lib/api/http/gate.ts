import { LRUCache } from 'lru-cache';
import { type Actor, FIRST_ADMIN } from '../../model/access.js';
import { Refusal } from '../../model/errors.js';
import { sha256 } from '../../model/ids.js';
import type { Services } from '../../runtime/services.js';
import { findTokenByDigest } from '../../store/tokens.js';
import { API_LIMITS } from '../limits.js';

const REMEMBERED = 10_000;

/** Gives the first admin's token. It is asked at each sign-in, so it should keep what it fetches for a while. */
export type AdminToken = () => string | Promise<string>;

interface Failures {
  since: number;
  digests: Set<string>;
}

/** Turns tokens into actors. A stored token is read afresh each time, so revoking it works at once. */
export class Gate {
  private readonly failures = new LRUCache<string, Failures>({ max: REMEMBERED });
  private readonly admitted = new LRUCache<string, true>({ max: REMEMBERED });

  constructor(
    private readonly services: Pick<Services, 'tokens' | 'clock'>,
    private readonly adminToken: AdminToken,
  ) {}

  /**
   * An address that keeps guessing is refused whether or not it guesses right. Tokens that have worked before still
   * pass, so that it cannot lock out others who share the address.
   */
  async signIn(token: string, address: string): Promise<Actor> {
    const digest = sha256(token);
    const known = this.admitted.get(digest);
    const failures = known ? undefined : this.recentFailures(address);
    if (failures && failures.digests.size >= API_LIMITS.failedSignIns)
      throw new Refusal('tooMany', 'TooManyFailedSignIns', 'Too many wrong tokens. Try again in a minute.');
    // Counted before the answer is known, or guesses sent at once would all get through.
    failures?.digests.add(digest);
    const actor = await this.holderOf(digest);
    if (!actor) throw new Refusal('unauthenticated', 'InvalidToken', 'The token is wrong, revoked or expired.');
    failures?.digests.delete(digest);
    this.admitted.set(digest, true);
    return actor;
  }

  /** Who holds the token with this SHA-256 now. A session that keeps the digest ends with its token. */
  async holderOf(digest: string): Promise<Actor | undefined> {
    const admin = await this.adminToken();
    // Digests are compared, so the time taken says nothing of the token.
    if (admin !== '' && digest === sha256(admin)) return FIRST_ADMIN;
    const { tokens, clock } = this.services;
    const record = await findTokenByDigest(tokens, digest);
    if (!record || (record.expiresAt !== undefined && record.expiresAt <= clock.now())) return undefined;
    return { name: record.name, role: record.role };
  }

  private recentFailures(address: string): Failures {
    const now = this.services.clock.now();
    const failures = this.failures.get(address);
    if (failures && now - failures.since < API_LIMITS.failedSignInWindowMs) return failures;
    const fresh = { since: now, digests: new Set<string>() };
    this.failures.set(address, fresh);
    return fresh;
  }
}
