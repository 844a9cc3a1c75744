import type { Skip } from '../../model/chunks.js';
import type { Slice } from '../io/reader.js';

/** One record on its way through a chunk. */
export interface Entry {
  /** Counted from 1. */
  position: number;
  slice: Slice<unknown>;
  index: number;
  item: unknown;
  /** What is to be written, unless the item is filtered or skipped. */
  result: unknown;
  filtered: boolean;
  skip: Skip | undefined;
  key: string | undefined;
}
