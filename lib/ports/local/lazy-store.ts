import type { Store } from '../store.js';

/** A store that is opened on first use, for records that most commands never touch. */
export function lazyStore(open: () => Store & { close(): void }): Store & { close(): void } {
  let opened: ReturnType<typeof open> | undefined;
  const store = (): Store => {
    opened ??= open();
    return opened;
  };
  return {
    get: (key) => store().get(key),
    getMany: (keys) => store().getMany(keys),
    query: (query) => store().query(query),
    write: (writes, options) => store().write(writes, options),
    writeMany: (writes) => store().writeMany(writes),
    close: () => opened?.close(),
  };
}
