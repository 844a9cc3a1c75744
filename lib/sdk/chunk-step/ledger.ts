import { noCounts, type Skip } from '../../model/chunks.js';
import { encodeJson } from '../../model/json.js';
import { LIMITS } from '../../model/limits.js';
import type { Source } from '../io/reader.js';
import type { Entry } from './entry.js';
import { ItemKeys } from './keys.js';
import { Outputs } from './outputs.js';
import type { Progress, Save, StepContext, StepOptions } from './progress.js';

/** What is settled, and the saving of it. Nothing that is unsettled can reach a checkpoint. */
export class Ledger {
  readonly progress: Progress;
  readonly outputs: Outputs;
  readonly keys: ItemKeys;
  /** Items that are read and not settled. */
  inHand = 0;
  mustPause = false;
  savedAt = performance.now();
  private state: string;
  private last: Entry | undefined;
  private skips: Skip[] = [];
  /** The files and the position may not agree, so nothing more may be saved. */
  private isTorn = false;

  constructor(
    private readonly ctx: StepContext,
    options: StepOptions,
    private readonly source: Pick<Source<unknown>, 'kind' | 'location'>,
    saved: Progress | undefined,
    private readonly store: Save,
  ) {
    this.progress = saved ?? { settled: 0, outputs: {}, counts: noCounts() };
    this.outputs = new Outputs(this.progress.outputs, ctx, source.location, () => this.save());
    this.keys = new ItemKeys(ctx.key, options.id, saved?.keyed);
    this.state = this.stateNow();
  }

  get isStateSettled(): boolean {
    return this.stateNow() === this.state;
  }

  get unsavedSkips(): number {
    return this.skips.length;
  }

  stateNow(): string {
    return encodeJson(this.ctx.state, 'ctx.state', LIMITS.stateBytes) as string;
  }

  restoreState(text: string): void {
    const { state } = this.ctx;
    if (JSON.stringify(state) === text) return;
    for (const key of Object.keys(state)) delete state[key];
    Object.assign(state, JSON.parse(text));
  }

  /** `entries` are the next ones in the input, and each is now written, filtered or skipped. */
  async settle(entries: readonly Entry[]): Promise<void> {
    const state = this.stateNow();
    await this.outputs.prepare();
    this.isTorn = true;
    await this.outputs.append();
    this.isTorn = false;
    const { counts } = this.progress;
    const readBefore = counts.read;
    for (const { skip, filtered } of entries) {
      if (skip?.phase !== 'read') counts.read++;
      if (skip) {
        counts.skipped++;
        counts[`${skip.phase}Skips`]++;
        this.skips.push(skip);
      } else if (filtered) counts.filtered++;
      else counts.written++;
    }
    this.inHand -= counts.read - readBefore;
    this.state = state;
    this.last = entries.at(-1) ?? this.last;
    this.progress.settled += entries.length;
    this.keys.settle(this.progress.settled);
  }

  async save(): Promise<void> {
    if (this.isTorn) return;
    const { progress, last, state } = this;
    this.isTorn = true;
    if (last) progress.input = { kind: this.source.kind, position: last.slice.positionAfter(last.index) };
    progress.outputs = await this.outputs.sync();
    progress.keyed = this.keys.unsettled;
    const counts = { ...progress.counts, read: progress.counts.read + this.inHand };
    this.mustPause = await this.store({ progress, state, counts, skips: this.skips.splice(0) });
    this.isTorn = false;
    this.savedAt = performance.now();
  }
}
