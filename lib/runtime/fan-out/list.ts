import type { JobNode } from '../../model/graph.js';
import type { SpecOf } from '../../model/spec.js';
import type { ListSink } from '../../model/subtasks/list-writer.js';
import type { Ledger, PageRecord } from '../../model/subtasks/records.js';
import { savePayload } from '../../store/payloads.js';
import { writeColumn } from '../../store/subtask-index.js';
import { itemsKey, type Storage } from '../../store/subtasks.js';

export function specOf(node: JobNode): SpecOf<'fanOut'> {
  return node.spec as SpecOf<'fanOut'>;
}

/** Stores new pages of a list, and puts their first records in `pages`. Nothing leads to them until the list is sealed. */
export function listSink(storage: Storage, list: Pick<Ledger, 'list'>, pages: PageRecord[]): ListSink {
  return {
    async savePage({ page, size, segment }, text) {
      pages[page] = { page, marks: { queued: [0, size] }, parts: 0, segment };
      const data = await savePayload(storage.blobs, list.list, text);
      await storage.store.write([{ put: itemsKey(list, page), data }], { deferSync: true });
    },
    saveColumn: (...column) => writeColumn(storage, list.list, column),
  };
}
