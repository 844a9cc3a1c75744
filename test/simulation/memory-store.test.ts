import { storeContract } from '../ports/store-contract.js';
import { Table } from './memory-store.js';

storeContract(() => new Table().store);
