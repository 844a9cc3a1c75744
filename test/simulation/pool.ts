import { Worker, type WorkerServices } from '../../lib/pools/worker.js';
import type { Delivery, Queues } from '../../lib/ports/queues.js';
import { Host } from './host.js';
import type { World } from './world.js';

export const POOL = 'heavy';

const LANE = { pool: POOL, steady: false };
const HIDDEN_MS = 30_000;
const LONG_POLL_MS = 20_000;

/** A worker's folders and start tasks are on a real disk, so they are left out. */
const site = {
  runs: [],
  barred: [],
  prepare: async () => undefined,
  enter: async () => undefined,
  abandon() {},
};

interface Message {
  body: string;
  visibleAt: number;
}

/** One pool: its queue, and real workers that are replaced when they die or leave. */
export class Pool {
  isUsed = false;
  private readonly messages = new Set<Message>();
  private readonly polls = new Set<() => void>();
  private readonly hosts = new Set<Host>();
  private hired = 0;

  constructor(private readonly world: World) {}

  /** A frozen worker may still have something to write. */
  get hasFrozenWorker(): boolean {
    return [...this.hosts].some((host) => !host.dead && host.frozenUntil + 10_000 > this.world.timeline.now);
  }

  open(workers: number): void {
    this.isUsed = true;
    for (let count = 0; count < workers; count++) this.hire(0);
  }

  portFor(host: Host): Queues {
    const { timeline } = this.world;
    return {
      pools: [{ name: POOL }],
      send: (_lane, ticket, seconds = 0) => host.call('write', () => this.send(JSON.stringify(ticket), seconds * 1000)),
      receive: async () => {
        if (!this.visible())
          await new Promise<void>((resolve) => {
            const wake = (): unknown => this.polls.delete(wake) && timeline.after(host, 0, resolve);
            this.polls.add(wake);
            timeline.after(timeline.cloud, LONG_POLL_MS, wake);
          });
        return host.call('write', () => this.receive(host));
      },
      count: () => host.call('read', () => ({ waiting: this.messages.size, received: 0 })),
    };
  }

  private visible(): Message | undefined {
    const { timeline, dice } = this.world;
    return dice.pick([...this.messages].filter(({ visibleAt }) => visibleAt <= timeline.now));
  }

  private hide(message: Message, ms: number): void {
    const { timeline } = this.world;
    message.visibleAt = timeline.now + ms;
    timeline.after(timeline.cloud, ms, () => {
      if (this.messages.has(message)) for (const wake of this.polls) wake();
    });
  }

  private send(body: string, ms: number): void {
    for (const delay of this.world.deliveries()) {
      const message = { body, visibleAt: 0 };
      this.messages.add(message);
      this.hide(message, ms + delay);
    }
  }

  private receive(host: Host): Delivery | undefined {
    const message = this.visible();
    if (!message) return undefined;
    this.hide(message, HIDDEN_MS);
    this.preemptPerhaps.get(host)?.();
    return {
      body: message.body,
      remove: () => host.call('write', () => void this.messages.delete(message)),
      hide: (seconds) => host.call('write', () => this.hide(message, seconds * 1000)),
      reject: async (reason) => this.world.broke('machinery', `A ticket went to the dead-letter queue. ${reason}`),
    };
  }

  private readonly preemptPerhaps = new Map<Host, () => void>();

  private hire(delay: number): void {
    const { world } = this;
    const { timeline, weather, dice } = world;
    const host = new Host(world, `worker-${this.hired++}`);
    const services = { ...host.services, site, host: { name: host.name, folder: '' } };
    const worker = new Worker(services as unknown as WorkerServices, { ...LANE, slots: dice.between(1, 3) });
    this.hosts.add(host);
    host.shift.onDeath = () => this.hire(dice.upTo(30_000));
    this.preemptPerhaps.set(host, () => {
      if (!weather.strikes('workerPreempted')) return;
      const notice = dice.upTo(2000);
      timeline.after(host, notice, () => worker.drain());
      timeline.after(host, notice + dice.upTo(3000), () => {
        host.shift.troubled = true;
        worker.preempt();
      });
    });
    const serve = (): Promise<void> => worker.join().then(() => worker.run());
    timeline.after(host, delay, () =>
      serve()
        .catch((error) => world.heardOf(error))
        .then(() => host.die()),
    );
  }
}
