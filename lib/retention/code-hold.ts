import { sleep } from '../ports/clock.js';
import type { Ports } from '../ports/index.js';
import { ABSENT, type Key } from '../ports/store.js';

/*
 * Bundles and specs are named by their content, so a deploy may rely on one that is already stored, just as retention
 * finds it unused. This record lets only one of the two go ahead.
 */

const DEPLOY_MS = 60 * 60_000;
export const REMOVAL_MS = 20_000;
const POLL_MS = 100;

interface Hold {
  for: 'deploy' | 'removal';
  until: number;
}

const holdKey = (project: string): Key => ({ pk: `${project}/project`, sk: 'hold' });

/** Keeps a project's stored code in place for at least half an hour. Most calls write nothing. */
export async function holdCode({ store, clock }: Ports, project: string): Promise<void> {
  for (;;) {
    const item = await store.get<Hold>(holdKey(project));
    const left = (item?.data.until ?? 0) - clock.now();
    if (item?.data.for === 'deploy' && left > DEPLOY_MS / 2) return;
    const data: Hold = { for: 'deploy', until: clock.now() + DEPLOY_MS };
    const write = { put: holdKey(project), data, expect: item?.version ?? ABSENT };
    if (item?.data.for === 'removal' && left > 0) await sleep(clock, POLL_MS);
    else if (await store.write([write], { deferSync: true })) return;
  }
}

/** Does `work`, which must end within REMOVAL_MS, unless the project is being deployed. */
export async function unlessDeploying(
  { store, clock }: Ports,
  project: string,
  work: () => Promise<void>,
): Promise<void> {
  const item = await store.get<Hold>(holdKey(project));
  if (item && item.data.until > clock.now()) return;
  const version = item?.version ?? ABSENT;
  const hold = (until: number, expect: number): Promise<boolean> =>
    store.write([{ put: holdKey(project), data: { for: 'removal', until } satisfies Hold, expect }]);
  if (await hold(clock.now() + REMOVAL_MS, version)) await work().finally(() => hold(0, version + 1));
}
