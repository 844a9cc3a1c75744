import type { Blobs } from '../../lib/ports/blobs.js';
import type { Clock } from '../../lib/ports/clock.js';
import { keyOf, type Store, type Write } from '../../lib/ports/store.js';
import { createServices, type Services } from '../../lib/runtime/services.js';
import { itemOf } from './memory-store.js';
import { threadSandbox } from './sandbox.js';
import { Actor } from './timeline.js';
import { Injected } from './weather.js';
import type { World } from './world.js';

/** One invocation of a function, or the whole life of a pool's worker. */
export interface Shift {
  /** It met a fault that may have kept it from recording what its job did. */
  troubled: boolean;
  onDeath?(): void;
}

const LONGEST_FREEZE_MS = 150_000;

/** A function's container or a pool's worker: the real services, on ports that fail as AWS's can. */
export class Host extends Actor {
  readonly services: Services;
  shift: Shift = { troubled: false };
  private offlineUntil = 0;

  constructor(
    readonly world: World,
    name: string,
  ) {
    super(name);
    // Most jobs leave no files, and so have nothing to commit.
    const commit = async () => (world.dice.chance(0.2) ? this.call('write', () => undefined) : undefined);
    const workspace = { folder: '', commit, close: async () => {} };
    this.services = createServices({
      store: world.sabotage.adapt(this.store(), world),
      tokens: undefined as never,
      blobs: this.blobs(),
      machines: world.stepFunctions.portFor(this),
      queues: world.pool.portFor(this),
      alarms: { set: () => this.call('write', () => {}), remove: () => this.call('write', () => {}) },
      sandbox: threadSandbox(this),
      workspaces: { files: async () => [], open: async () => workspace },
      secrets: { get: async () => undefined, whereToSet: () => '' },
      presence: { id: name, isDead: () => false },
      clock: this.clock(),
      random: world.dice.next,
      report: (error) => world.heardOf(error),
    });
  }

  die(): void {
    if (this.dead) return;
    this.dead = true;
    this.shift.troubled = true;
    this.shift.onDeath?.();
  }

  freeze(): void {
    const { dice, timeline } = this.world;
    this.shift.troubled = true;
    this.frozenUntil = Math.max(this.frozenUntil, timeline.now + dice.between(1000, LONGEST_FREEZE_MS));
  }

  /**
   * A request to a service, which `perform` carries out when it arrives. `again` gives the answer to the SDK's second
   * sending of a write whose first answer was lost.
   */
  call<T>(kind: 'read' | 'write', perform: () => T, again?: (first: T) => T): Promise<T> {
    const { timeline, weather, dice } = this.world;
    const { shift } = this;
    return new Promise((resolve, reject) => {
      const answer = (ms: number, value: T): unknown => timeline.after(this, ms, () => resolve(value));
      const fail = (message: string): void => {
        shift.troubled = true;
        timeline.after(this, dice.upTo(8000), () => reject(new Injected(message)));
      };
      const latency = (): number => {
        if (!weather.strikes('slowCall')) return dice.between(1, 9);
        shift.troubled = true;
        return dice.upTo(10_000);
      };
      // A request that has been sent arrives, whatever becomes of its sender.
      timeline.after(timeline.cloud, latency(), () => {
        timeline.current = this;
        if (weather.strikes('outage')) this.offlineUntil = timeline.now + dice.upTo(60_000);
        if (timeline.now < this.offlineUntil || weather.strikes('throttled')) return fail('The call was throttled');
        if (weather.strikes('freezesAtCall')) this.freeze();
        if (kind === 'write' && weather.strikes('diesBeforeWrite')) return this.die();
        if (kind === 'write' && weather.strikes('writeLandsLate')) {
          timeline.after(timeline.cloud, dice.upTo(20_000), perform);
          return fail('The call timed out');
        }
        const value = perform();
        if (kind === 'write' && weather.strikes('diesAfterWrite')) return this.die();
        if (kind === 'write' && weather.strikes('answerLost')) return fail('The answer was lost');
        if (again && weather.strikes('writeResent')) {
          shift.troubled = true;
          timeline.after(timeline.cloud, dice.upTo(6000), () => answer(1, again(value)));
        } else if (this.frozenUntil > timeline.now) answer(0, value);
        else if (!this.dead) resolve(value);
      });
    });
  }

  private clock(): Clock {
    const { timeline, dice } = this.world;
    return {
      now: () => timeline.now,
      after: (ms, callback, purpose) => {
        const event = timeline.after(this, purpose === 'poll' ? ms + dice.between(0, 3000) : ms, callback);
        return () => {
          event.run = undefined;
        };
      },
    };
  }

  private store(): Store {
    const { table, weather, dice } = this.world;
    const write = async (writes: readonly Write[]): Promise<boolean> => {
      const commit = table.prepare(writes);
      const only = writes.length === 1 ? writes[0] : undefined;
      let stored: unknown;
      const send = (): boolean => {
        const made = commit();
        stored = only && table.row(keyOf(only));
        return made;
      };
      // As in the DynamoDB adapter: a transaction has a token, and a lone put knows its own item until it is replaced.
      const again = (made: boolean): boolean => {
        if (!made || !only || only.expect === undefined) return made && !only ? true : commit();
        return !('put' in only) || table.row(only.put) === stored || commit();
      };
      return this.call('write', send, again);
    };
    const get: Store['get'] = (key) => this.call('read', () => itemOf(table.row(key)));
    return {
      get,
      getMany: (keys) =>
        keys.length > 1 && weather.strikes('tornRead')
          ? Promise.all(keys.map((key) => get<never>(key)))
          : this.call('read', () => keys.map((key) => itemOf(table.row(key)))),
      query: (query) =>
        this.call('read', () => {
          const isShort = weather.strikes('shortPage');
          return table.query(isShort ? { ...query, limit: Math.min(query.limit ?? 2, dice.between(1, 2)) } : query);
        }),
      write,
      writeMany: async (writes) => void (await Promise.all(writes.map((one) => write([one])))),
    };
  }

  private blobs(): Blobs {
    const { bucket, worthFromBytes } = this.world;
    return {
      worthFromBytes,
      put: (key, content) => this.call('write', () => void bucket.set(key, Buffer.from(content))),
      get: (key) => this.call('read', () => bucket.get(key)),
      has: (key) => this.call('read', () => bucket.has(key)),
      deleteFolder: (folder) =>
        this.call('write', () => {
          for (const key of bucket.keys()) if (key.startsWith(`${folder}/`)) bucket.delete(key);
        }),
    };
  }
}
