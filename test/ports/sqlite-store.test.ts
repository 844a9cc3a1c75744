import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { SqliteStore } from '../../lib/ports/local/sqlite-store.js';
import { folderWith } from '../support/files.js';
import { storeContract } from './store-contract.js';

storeContract(() => {
  const store = new SqliteStore(join(folderWith(), 'test.db'), console.error);
  onTestFinished(() => store.close());
  return store;
});
