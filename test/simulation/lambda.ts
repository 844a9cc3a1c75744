import { Host } from './host.js';
import { Injected } from './weather.js';
import type { World } from './world.js';

type Handler<T> = (host: Host, deadline: number) => Promise<T>;

/** Runs each invocation in a container of its own, warm if there is one. */
export class Lambda {
  /** Invocations that are on their way or at work. */
  busy = 0;
  private readonly warm: Host[] = [];
  private made = 0;

  constructor(
    private readonly world: World,
    private readonly timeoutMs: number,
  ) {}

  /** As Step Functions or a queue calls a function: perhaps late, twice or not at all. */
  deliver<T>(what: unknown, handler: Handler<T>): Promise<T> {
    const { weather, dice } = this.world;
    if (weather.strikes('invocationRefused')) return Promise.reject(new Injected('Lambda is throttled'));
    if (weather.strikes('invocationDoubled')) this.invoke(what, dice.upTo(100_000), handler).catch(() => {});
    return this.invoke(what, weather.strikes('invocationLate') ? dice.upTo(100_000) : dice.between(5, 30), handler);
  }

  invoke<T>(what: unknown, delay: number, handler: Handler<T>): Promise<T> {
    const { world } = this;
    const { timeline, dice } = world;
    const { cloud } = timeline;
    this.busy++;
    return new Promise((resolve, reject) => {
      timeline.after(cloud, delay, () => {
        const host = this.warm.pop() ?? new Host(world, `function-${this.made++}`);
        timeline.current = host;
        world.trace?.('is invoked', what);
        const timeout = timeline.after(cloud, this.timeoutMs, () => {
          // Harsher than Lambda: a frozen invocation is given up, and may wake all the same.
          if (host.frozenUntil > timeline.now) reject(new Injected('The function timed out'));
          else host.die();
        });
        const onDeath = (): void => {
          this.busy--;
          timeline.after(cloud, dice.upTo(60_000), () => reject(new Injected('The function died')));
        };
        const end = (settle: (value: never) => void) => (value: unknown) => {
          if (host.dead) return;
          world.trace?.('answers', value instanceof Error ? `${value.name}: ${value.message}` : value);
          this.busy--;
          timeout.run = undefined;
          // What it left running goes on, and may yet kill or freeze the container.
          host.shift = { troubled: false, onDeath: () => this.warm.splice(this.warm.indexOf(host), 1) };
          this.warm.push(host);
          timeline.after(cloud, 1, () => settle(value as never));
        };
        host.shift = { troubled: host.frozenUntil > timeline.now, onDeath };
        handler(host, timeline.now + this.timeoutMs).then(end(resolve), (error) => {
          world.heardOf(error);
          end(reject)(error);
        });
      });
    });
  }
}
