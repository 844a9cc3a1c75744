import pMap from 'p-map';
import type { Store } from '../ports/store.js';
import { deleteAll, readSubtaskNotes } from '../store/retention.js';
import { segmentPartition } from '../store/subtask-index.js';
import { itemsKey, READS_AT_ONCE, workerKey } from '../store/subtasks.js';

const upTo = (count: number): number[] => Array.from({ length: count }, (_, at) => at);

/** A split that failed left no count of its pages, so they are looked for. */
async function countPages(store: Store, list: string): Promise<number> {
  for (let count = 0; ; ) {
    const found = await store.getMany(upTo(READS_AT_ONCE).map((at) => itemsKey({ list }, count + at)));
    const last = found.findLastIndex(Boolean);
    if (last < 0) return count;
    count += last + 1;
  }
}

async function clearList(store: Store, list: string): Promise<void> {
  // From the end, so that what a crash leaves is still found from the start.
  for (let end = await countPages(store, list); end > 0; end -= READS_AT_ONCE) {
    await pMap(upTo(Math.min(end, READS_AT_ONCE)), async (back) => {
      const page = end - 1 - back;
      const items = itemsKey({ list }, page);
      await deleteAll(store, { pk: segmentPartition(list, page) });
      await deleteAll(store, { pk: items.pk, prefix: 'part/' });
      await store.write([{ delete: items }], { deferSync: true });
    });
  }
  for (const pk of [`${list}/states`, `${list}/states/skips`]) await deleteAll(store, { pk });
}

/** Deletes the records of every fan-out of an instance. Their blobs lie in the instance's folder. */
export async function clearSubtasks(store: Store, instance: string): Promise<void> {
  for (const { pk, sk, data: note } of await readSubtaskNotes(store, instance)) {
    if ('list' in note) await clearList(store, note.list);
    else {
      const partitions = [note.ledger, ...upTo(note.workers).map((worker) => workerKey(note, worker).pk)];
      await pMap(partitions, (partition) => deleteAll(store, { pk: partition }), { concurrency: READS_AT_ONCE });
    }
    await store.write([{ delete: { pk, sk } }], { deferSync: true });
  }
}
