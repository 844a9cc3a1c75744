import type { Once } from '../model/access.js';
import { ABSENT, type Key, type Store, type Write } from '../ports/store.js';

/** Written with the run that a request launched, and never deleted: a repeat is safe however late it comes. */
interface LaunchClaim {
  request: string;
  run: string;
}

function claimKey({ key }: Once): Key {
  return { pk: `#requests/${key}`, sk: 'launch' };
}

export function claimLaunch(once: Once | undefined, run: string): Write[] {
  if (!once) return [];
  const data: LaunchClaim = { request: once.request, run };
  return [{ put: claimKey(once), data, expect: ABSENT }];
}

export async function findClaim(store: Store, once: Once): Promise<LaunchClaim | undefined> {
  return (await store.get<LaunchClaim>(claimKey(once)))?.data;
}

export function answerKey({ key }: Once): Key {
  return { pk: `#requests/${key}`, sk: 'answer' };
}
