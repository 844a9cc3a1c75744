import { realpath } from 'node:fs/promises';
import type { Json } from '../../model/json.js';
import { fileError } from '../io/address.js';
import { openSink, type Sink } from '../io/sink.js';
import type { Stage } from '../io/writer.js';
import type { Progress } from './progress.js';

interface Staged {
  location: string;
  text: string;
  layout: Json;
}

/** The files that a step writes. Text is staged, reaches a file when its items settle, and counts once it is synced. */
export class Outputs {
  readonly staged: Staged[] = [];
  private readonly sinks = new Map<string, Sink>();
  private readonly unsynced = new Map<string, Json>();

  constructor(
    private readonly saved: Progress['outputs'],
    private readonly input: string | undefined,
    /** Throws if this worker is no longer the step's, which must not then touch its files. */
    private readonly checkLease: () => Promise<unknown>,
  ) {}

  readonly stage: Stage = (location, encoder, items) => {
    const before = this.staged.findLast((staged) => staged.location === location)?.layout;
    const written = this.unsynced.has(location) ? this.unsynced.get(location) : this.saved[location]?.layout;
    this.staged.push({ location, ...encoder(items, before === undefined ? written : before) });
  };

  /** Opens the files that the staged text is for. It may save a checkpoint, so it comes before any text is appended. */
  async prepare(): Promise<void> {
    for (const { location } of this.staged) if (!this.sinks.has(location)) await this.open(location);
  }

  async append(): Promise<void> {
    for (const { location, text, layout } of this.staged.splice(0)) {
      await (this.sinks.get(location) as Sink).append(Buffer.from(text));
      this.unsynced.set(location, layout);
    }
  }

  async sync(): Promise<Progress['outputs']> {
    for (const [location, layout] of this.unsynced) {
      this.saved[location] = { sink: await (this.sinks.get(location) as Sink).sync(), layout };
      this.unsynced.delete(location);
    }
    return this.saved;
  }

  async finish(): Promise<void> {
    for (const location of Object.keys(this.saved)) {
      if (!this.sinks.has(location)) await this.open(location);
      await this.sinks.get(location)?.finish();
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.sinks.values()].map((sink) => sink.close()));
  }

  private async open(location: string): Promise<void> {
    const real = (path: string): Promise<string> => realpath(path).catch(() => path);
    if (this.input && (await real(this.input)) === (await real(location)))
      throw fileError('BadAddress', `${location} is the step's own input, which writing would destroy.`);
    await this.checkLease();
    this.sinks.set(location, await openSink(location, this.saved[location]?.sink));
  }
}
