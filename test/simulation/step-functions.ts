import { runStep } from '../../lib/control/runner.js';
import type { RunnerEvent } from '../../lib/model/events.js';
import { sha256 } from '../../lib/model/ids.js';
import { type Engine, loadMachine, type Machine } from '../../lib/ports/local/interpreter/interpreter.js';
import { Scope } from '../../lib/ports/local/interpreter/scope.js';
import type { Machines, StartRequest } from '../../lib/ports/machines.js';
import type { Host } from './host.js';
import type { World } from './world.js';

const TARGET = { runner: 'arn:aws:lambda:us-east-1:000000000000:function:runner', partition: 'aws' };

type Status = 'RUNNING' | 'ENDED' | 'ABORTED';

/** Executions, on the real interpreter. They outlive the invocations that they call, and those outlive them. */
export class StepFunctions {
  private readonly machines = new Map<string, Machine>();
  private readonly statuses = new Map<string, Status>();
  private readonly parked = new Map<string, () => void>();
  private tokens = 0;

  constructor(private readonly world: World) {}

  portFor(host: Host): Machines {
    const start = (request: StartRequest) => () => this.start(request);
    return {
      target: TARGET,
      publish: (_project, _flow, definition) =>
        host.call('write', () => {
          const id = sha256(JSON.stringify(definition)).slice(0, 12);
          if (!this.machines.has(id)) this.machines.set(id, loadMachine(definition));
          return id;
        }),
      start: (request) => host.call('write', start(request), start(request)),
      isRunning: (execution) => host.call('read', () => this.statuses.get(execution) === 'RUNNING'),
      wasStopped: (execution) => host.call('read', () => this.statuses.get(execution) === 'ABORTED'),
      release: (token) => {
        const release = (): boolean => this.release(token);
        return host.call('write', release, release);
      },
      askRunner: (_runner, event) => runStep(host.services, event),
    };
  }

  private release(token: string): boolean {
    const { timeline, weather, dice } = this.world;
    const released = this.parked.get(token);
    if (!released) return false;
    // Step Functions does not lose a release that it has taken. If it did, only the park's timeout would help.
    if (!this.world.pool.isUsed && weather.strikes('releaseLost')) this.world.allowForParkTimeout();
    else {
      this.parked.delete(token);
      timeline.after(timeline.cloud, weather.strikes('messageLate') ? dice.upTo(40_000) : 1, released);
    }
    return true;
  }

  private start({ machine, name, input }: StartRequest): void {
    const { timeline, weather, dice, lambda } = this.world;
    if (this.statuses.has(name)) return;
    const scope = new Scope();
    const end = (status: Status): void => {
      if (this.statuses.get(name) !== 'RUNNING') return;
      this.world.trace?.(`execution ${name} is ${status}`);
      this.statuses.set(name, status);
      scope.abort();
    };
    const engine: Engine = {
      clock: {
        now: () => timeline.now,
        after: (ms, callback) => {
          const event = timeline.after(timeline.cloud, ms, callback);
          return () => {
            event.run = undefined;
          };
        },
      },
      random: dice.next,
      invoke: (event) => {
        if (weather.strikes('executionFails')) engine.clock.after(dice.upTo(2000), () => end('ENDED'));
        if (weather.strikes('executionStopped')) engine.clock.after(dice.upTo(2000), () => end('ABORTED'));
        return lambda.deliver(event, (host, deadline) =>
          runStep(host.services, event as unknown as RunnerEvent, { deadline }),
        );
      },
      issueToken: (released) => {
        const token = `token-${this.tokens++}`;
        let isRevoked = false;
        this.parked.set(token, () => isRevoked || released());
        const revoke = (): void => {
          isRevoked = true;
          this.parked.delete(token);
        };
        return { token, revoke };
      },
    };
    this.statuses.set(name, 'RUNNING');
    const run = this.machines.get(machine) as Machine;
    engine.clock.after(1, () => void run(name, { ...input }, engine, scope).then(() => end('ENDED')));
  }
}
