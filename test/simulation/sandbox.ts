import { failureOf, JobError } from '../../lib/model/errors.js';
import type { Sandbox, SandboxCall } from '../../lib/ports/sandbox.js';
import { ENTRIES } from '../../lib/sandbox/entries/index.js';
import { errorFrom } from '../../lib/sandbox/protocol.js';
import type { Host, Shift } from './host.js';
import { Actor } from './timeline.js';

/** `structuredClone` for plain data, many times quicker. */
function copy<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as T;
  if (Object.getPrototypeOf(value) !== Object.prototype) return structuredClone(value);
  const copied = { ...value };
  for (const field in copied) copied[field] = copy(copied[field]);
  return copied;
}

/** The thread of one call of users' code. It dies and freezes with its host. */
export class Thread extends Actor {
  readonly shift: Shift;
  toldToStopAt = Number.POSITIVE_INFINITY;

  constructor(
    readonly host: Host,
    readonly request: SandboxCall,
  ) {
    super(`${host.name}/${request.entry}`, host);
    this.shift = host.shift;
  }
}

function callInThread(host: Host, request: SandboxCall): Promise<unknown> {
  const { timeline, weather, dice, projects, witness } = host.world;
  const { entry, signal, host: functions = {} } = request;
  const thread = new Thread(host, request);
  const input = copy(request.input);
  /** Runs `work` as one actor, and gives its end to the other. */
  const across = (from: Actor, to: Actor, work: () => Promise<unknown>): Promise<unknown> =>
    new Promise((resolve, reject) => {
      timeline.after(to, 0, () =>
        work().then(
          (value) => timeline.after(from, 0, resolve.bind(undefined, copy(value))),
          (error) => timeline.after(from, 0, () => reject(errorFrom(failureOf(error)))),
        ),
      );
    });
  let controller: AbortController | undefined;
  let isTold = false;
  const scope = {
    project: projects.get(request.bundle),
    host: {},
    signal(): AbortSignal {
      controller ??= new AbortController();
      if (isTold) controller.abort();
      return controller.signal;
    },
    write: (text: string) => request.onLog?.(text),
    locate: () => undefined,
  };
  for (const [name, answer] of Object.entries(functions))
    scope.host[name] = (...given: never[]) => {
      const args = copy(given);
      return across(thread, host, async () => answer(...args));
    };

  return new Promise((resolve, reject) => {
    request.onStart?.();
    signal?.throwIfAborted();
    witness.called(thread);
    const end = (settle: (value: unknown) => void) => (value: unknown) => {
      if (thread.dead) return;
      thread.dead = true;
      signal?.removeEventListener('abort', stop);
      settle(value);
    };
    const stop = (): void => {
      thread.toldToStopAt = timeline.now;
      timeline.after(thread, 0, () => {
        isTold = true;
        controller?.abort();
      });
      timeline.after(host, request.graceMs ?? 0, () => end(reject)(errorFrom(failureOf(signal?.reason))));
    };
    signal?.addEventListener('abort', stop);
    across(host, thread, async () => ENTRIES[entry](scope, input)).then(end(resolve), end(reject));

    const atWork = (fault: () => void): unknown =>
      timeline.after(timeline.cloud, dice.upTo(3000), () => thread.dead || fault());
    if (weather.strikes('diesAtWork')) atWork(() => host.die());
    if (weather.strikes('freezesAtWork')) atWork(() => host.freeze());
    if (entry === 'work' && weather.strikes('threadCrashes'))
      timeline.after(host, dice.upTo(3000), () => {
        thread.shift.troubled ||= !thread.dead;
        end(reject)(new JobError('Crashed', 'The thread crashed.'));
      });
  });
}

/** Runs the real entries. Unlike the sandbox of `millrace/testing`, it can stop a job's code by force. */
export function threadSandbox(host: Host): Sandbox {
  return {
    call: (request) => callInThread(host, request),
    exec: () => Promise.reject(new Error('The simulation runs no commands')),
    endOrphans: async () => {},
  };
}
