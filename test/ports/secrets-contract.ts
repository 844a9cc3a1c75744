import { expect, test } from 'vitest';
import type { Secrets } from '../../lib/ports/index.js';

/** What every adapter of secrets must do. `openWith` gives one that holds a single secret. */
export function secretsContract(
  openWith: (project: string, name: string, value: string) => Secrets | Promise<Secrets>,
) {
  test('a secret comes back exactly, and a missing one is undefined, with advice', async () => {
    const value = ' {"pass": "wörd"}\n';
    const secrets = await openWith('p', 'LEDGER_KEY', value);
    expect([await secrets.get('p', 'LEDGER_KEY'), await secrets.get('p', 'LEDGER')]).toEqual([value, undefined]);
    expect(secrets.whereToSet('p', 'LEDGER')).toContain('LEDGER');
  });
}
