import type { Ports } from '../ports/index.js';
import { ABSENT } from '../ports/store.js';
import { RETENTION } from '../store/retention.js';

const LOCK = { pk: RETENTION, sk: 'lock' };

interface Lock {
  holder: string;
  until: number;
}

/** Does `work`, unless a removal or a backup is under way: then it returns undefined. `mostMs` frees a lost lock. */
export async function exclusively<T>(
  { store, presence, clock }: Ports,
  mostMs: number,
  work: () => Promise<T>,
): Promise<T | undefined> {
  const held = await store.get<Lock>(LOCK);
  if (held && held.data.until > clock.now() && !presence.isDead(held.data.holder)) return undefined;
  const version = held?.version ?? ABSENT;
  const lock = (until: number, expect: number): Promise<boolean> =>
    store.write([{ put: LOCK, data: { holder: presence.id, until } satisfies Lock, expect }]);
  if (!(await lock(clock.now() + mostMs, version))) return undefined;
  try {
    return await work();
  } finally {
    await lock(0, version + 1);
  }
}
