import { fileError } from '../io/address.js';
import { BadRecord, type Cursor } from '../io/reader.js';
import { DESTINATION, STAGE } from '../io/writer.js';
import type { Entry } from './entry.js';
import type { Ledger } from './ledger.js';
import type { StepContext, StepOptions } from './progress.js';
import { placed, Tolerance } from './tolerance.js';

const DEFAULT_SIZE = 100;

/** How often a fast step that only turns one file into another saves its place. */
const SAVE_EVERY_MS = 500;
const MOST_UNSAVED_SKIPS = 1000;

const ENTRY = Symbol('entry');
const KEYS = Symbol('keys');

type ItemContext = Parameters<StepOptions['read']>[0] & { [ENTRY]: Entry };

const isToWrite = ({ skip, filtered }: Entry): boolean => !skip && !filtered;

/** Takes one chunk after another through read, process and write. */
export class ChunkRunner {
  private readonly tolerance: Tolerance;
  /** Prototypes: a getter defined for each call would keep its items from being collected young. */
  private readonly itemContext: object;
  private readonly writeContext: object;
  private readonly signal: AbortSignal;
  private readonly startedAt = performance.now();
  /** Doing a chunk again has no effect that anyone can see. */
  private isRepeatable: boolean;

  constructor(
    private readonly options: StepOptions,
    ctx: StepContext,
    private readonly cursor: Cursor<unknown>,
    private readonly ledger: Ledger,
  ) {
    this.signal = ctx.signal;
    this.tolerance = new Tolerance(options, this.signal, ledger.progress.counts.skipped);
    this.isRepeatable = DESTINATION in options.write;
    const keyOf = (entry: Entry): string => {
      this.isRepeatable = false;
      return ledger.keys.of(entry);
    };
    this.itemContext = Object.create(ctx, {
      key: {
        get(this: ItemContext) {
          return keyOf(this[ENTRY]);
        },
      },
    });
    this.writeContext = Object.create(ctx, {
      key: {
        get(this: { keys: string[] }) {
          return ledger.keys.ofAll(this.keys);
        },
      },
      keys: {
        get(this: { [KEYS](): string[] }) {
          return this[KEYS]();
        },
      },
    });
  }

  /** Returns false at the end of the input. */
  async next(): Promise<boolean> {
    const { ledger } = this;
    const { counts } = ledger.progress;
    try {
      this.signal.throwIfAborted();
      const entries = await this.read();
      if (entries.length === 0) return false;
      await this.process(entries);
      await this.write(entries);
    } catch (error) {
      counts.rollbacks++;
      throw error;
    }
    await this.saveIfDue();
    return true;
  }

  private async read(): Promise<Entry[]> {
    const { size = DEFAULT_SIZE } = this.options;
    const entries: Entry[] = [];
    while (entries.length < size) {
      const slice = await this.cursor.next(size - entries.length);
      if (!slice) break;
      for (let index = 0; index < slice.entries.length; index++) {
        const item = slice.entries[index];
        const position = this.ledger.progress.settled + entries.length + 1;
        const entry = { position, slice, index, item, result: item, filtered: false, skip: undefined, key: undefined };
        entries.push(entry);
        if (item instanceof BadRecord) this.tolerance.skip(entry, 'read', item.error);
        else this.ledger.inHand++;
      }
    }
    return entries;
  }

  private async process(entries: Entry[]): Promise<void> {
    const { process, id } = this.options;
    if (!process) return;
    for (const entry of entries) {
      if (entry.skip) continue;
      // Taken now, as `process` may change the fields that it is made from.
      if (id) this.ledger.keys.of(entry);
      const ctx: ItemContext = Object.create(this.itemContext);
      ctx[ENTRY] = entry;
      for (let tries = 1; ; tries++) {
        try {
          let result = process(entry.item, ctx);
          if (typeof (result as PromiseLike<unknown> | null)?.then === 'function') {
            this.isRepeatable = false;
            result = await result;
            this.signal.throwIfAborted();
          }
          if (result === undefined)
            throw fileError('BadStep', '`process` returned nothing. Return the item to write, or null to filter it.');
          entry.result = result;
          entry.filtered = result === null;
        } catch (error) {
          if (this.tolerance.mayRetry(error, tries)) continue;
          this.tolerance.skip(entry, 'process', error);
        }
        break;
      }
    }
  }

  private async write(entries: Entry[]): Promise<void> {
    const { ledger } = this;
    const failed = await this.tryWrite(entries.filter(isToWrite));
    if (!failed) {
      await ledger.settle(entries);
      ledger.progress.counts.commits++;
      return;
    }
    if (!this.tolerance.isSkippable(failed.error, 'write')) {
      const [{ position, slice, index }] = entries as [Entry];
      const place = slice.placeOf ? ` (from ${slice.placeOf(index)})` : '';
      throw placed(failed.error, `Items ${position} to ${position + entries.length - 1}${place}: `);
    }
    ledger.progress.counts.rollbacks++;
    await this.scan(entries);
  }

  /** Writes a failed chunk's items one by one, to find those to skip. The position follows item by item. */
  private async scan(entries: Entry[]): Promise<void> {
    const { ledger } = this;
    // State that `process` changed holds the whole chunk, so it can only be saved with the whole chunk.
    const mayPart = ledger.isStateSettled;
    let endedWell = true;
    for (const entry of entries) {
      this.signal.throwIfAborted();
      const isWritten = isToWrite(entry);
      if (isWritten) {
        const failed = await this.tryWrite([entry]);
        endedWell = !failed;
        if (failed) {
          this.tolerance.skip(entry, 'write', failed.error);
          ledger.progress.counts.rollbacks++;
        }
      }
      if (!mayPart) continue;
      await ledger.settle([entry]);
      if (!isWritten) continue;
      await this.saveIfDue();
      if (ledger.mustPause) return;
    }
    if (!mayPart) await ledger.settle(entries);
    if (endedWell) ledger.progress.counts.commits++;
  }

  /** A call that throws leaves no trace in `ctx.state` or in any file. */
  private async tryWrite(entries: Entry[]): Promise<{ error: unknown } | undefined> {
    if (entries.length === 0) return undefined;
    const { ledger } = this;
    const { keys, outputs } = ledger;
    const state = ledger.stateNow();
    const staged = outputs.staged.length;
    let itemKeys: string[] | undefined;
    const keysOf = (): string[] => {
      itemKeys ??= entries.map((entry) => keys.of(entry));
      return itemKeys;
    };
    for (let tries = 1; ; tries++) {
      let isOpen = true;
      const stage: typeof outputs.stage = (...what) => {
        if (!isOpen) throw fileError('BadWriter', 'A file writer was called after `write` had returned; await it.');
        outputs.stage(...what);
      };
      const ctx = Object.create(this.writeContext);
      ctx[KEYS] = keysOf;
      ctx[STAGE] = stage;
      try {
        const results = entries.map(({ result }) => result);
        if (DESTINATION in Object(await this.options.write(results, ctx)))
          throw fileError('BadWriter', '`write` made a file writer and did not call it. Use write: writeCsv(file).');
        return undefined;
      } catch (error) {
        ledger.restoreState(state);
        outputs.staged.length = staged;
        if (!this.tolerance.mayRetry(error, tries)) return { error };
      } finally {
        isOpen = false;
      }
    }
  }

  /** Each chunk is saved before the next begins, unless a sync for each would be most of a long step's time. */
  private async saveIfDue(): Promise<void> {
    const now = performance.now();
    const { savedAt, unsavedSkips } = this.ledger;
    const mayWait = this.isRepeatable && now - this.startedAt > SAVE_EVERY_MS && unsavedSkips < MOST_UNSAVED_SKIPS;
    if (!mayWait || now - savedAt >= SAVE_EVERY_MS) await this.ledger.save();
  }
}
