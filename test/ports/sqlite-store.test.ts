import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SqliteStore } from '../../lib/ports/local/sqlite-store.js';
import { folderWith } from '../support/files.js';
import { storeContract } from './store-contract.js';

function open(folder = folderWith()) {
  const store = new SqliteStore(join(folder, 'test.db'), console.error);
  onTestFinished(() => store.close());
  return store;
}

storeContract(open);

test("what one connection remembers never hides another's write", async () => {
  const folder = folderWith();
  const [ours, theirs] = [open(folder), open(folder)];
  const key = { pk: 'p', sk: 's' };
  await ours.write([{ put: key, data: 'ours', expect: 0 }]);
  await theirs.write([{ put: key, data: 'theirs', expect: 1 }]);
  expect(await ours.write([{ put: key, data: 'stale', expect: 1 }])).toBe(false);
  expect((await ours.get(key))?.data).toBe('theirs');
});
