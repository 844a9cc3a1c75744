import { realpath } from 'node:fs/promises';
import { join, sep } from 'node:path';
import type { Json } from '../../model/json.js';
import { fileError } from '../io/address.js';
import { openSink, type Sink } from '../io/sink.js';
import type { Stage } from '../io/writer.js';
import type { Progress } from './progress.js';

/** A file in the workspace is saved under this name, as the workspace lies elsewhere on each machine. */
const WORKSPACE = '<workspace>/';

interface Staged {
  name: string;
  text: string;
  layout: Json;
}

/** The files that a step writes. Text is staged, reaches a file when its items settle, and counts once it is synced. */
export class Outputs {
  readonly staged: Staged[] = [];
  private readonly sinks = new Map<string, Sink>();
  private readonly unsynced = new Map<string, Json>();
  private workspace: string | undefined;

  constructor(
    private readonly saved: Progress['outputs'],
    private readonly ctx: { readonly workspace: string },
    private readonly input: string | undefined,
    /** Throws if this worker is no longer the step's, which must not then touch its files. */
    private readonly checkLease: () => Promise<unknown>,
  ) {}

  /** What a file is known by in a checkpoint. */
  nameOf(location: string): string {
    this.workspace ??= this.ctx.workspace + sep;
    return location.startsWith(this.workspace) ? WORKSPACE + location.slice(this.workspace.length) : location;
  }

  readonly stage: Stage = (location, encoder, items) => {
    const name = this.nameOf(location);
    const before = this.staged.findLast((staged) => staged.name === name)?.layout;
    const written = this.unsynced.has(name) ? this.unsynced.get(name) : this.saved[name]?.layout;
    this.staged.push({ name, ...encoder(items, before === undefined ? written : before) });
  };

  /** Opens the files that the staged text is for. It may save a checkpoint, so it comes before any text is appended. */
  async prepare(): Promise<void> {
    for (const { name } of this.staged) if (!this.sinks.has(name)) await this.open(name);
  }

  async append(): Promise<void> {
    for (const { name, text, layout } of this.staged.splice(0)) {
      await (this.sinks.get(name) as Sink).append(Buffer.from(text));
      this.unsynced.set(name, layout);
    }
  }

  async sync(): Promise<Progress['outputs']> {
    for (const [name, layout] of this.unsynced) {
      this.saved[name] = { sink: await (this.sinks.get(name) as Sink).sync(), layout };
      this.unsynced.delete(name);
    }
    return this.saved;
  }

  async finish(): Promise<void> {
    for (const name of Object.keys(this.saved)) {
      if (!this.sinks.has(name)) await this.open(name);
      await this.sinks.get(name)?.finish();
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.sinks.values()].map((sink) => sink.close()));
  }

  private async open(name: string): Promise<void> {
    const location = name.startsWith(WORKSPACE) ? join(this.ctx.workspace, name.slice(WORKSPACE.length)) : name;
    const real = (path: string): Promise<string> => realpath(path).catch(() => path);
    if (this.input && (await real(this.input)) === (await real(location)))
      throw fileError('BadAddress', `${location} is the step's own input, which writing would destroy.`);
    await this.checkLease();
    this.sinks.set(name, await openSink(location, this.saved[name]?.sink));
  }
}
