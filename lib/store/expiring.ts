import type { Ports } from '../ports/index.js';
import type { Item, Key, Write } from '../ports/store.js';
import { dueKey } from './keys.js';

/** A record that the sweep deletes when its time is up, together with a folder of blobs. */
export interface Expiring<T = unknown> {
  kind: 'expiring';
  until: number;
  folder?: string | undefined;
  value: T;
}

export function putExpiring<T>(key: Key, record: Omit<Expiring<T>, 'kind'>, expect?: number): Write {
  const data: Expiring<T> = { kind: 'expiring', ...record };
  return { put: key, data, indexes: { due: dueKey(data.until, data.kind, key.sk) }, expect };
}

export async function expire({ store, blobs, clock }: Ports, { pk, sk, version, data }: Item<Expiring>): Promise<void> {
  if (data.until > clock.now()) return;
  if (data.folder) await blobs.deleteFolder(data.folder);
  await store.write([{ delete: { pk, sk }, expect: version }]);
}
