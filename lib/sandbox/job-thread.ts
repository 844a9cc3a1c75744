import { setTimeout as delay } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { type Failure, failureOf } from '../model/errors.js';
import type { SandboxCall } from '../ports/sandbox.js';
import { markRead } from './outbox.js';
import { ProcessTree } from './process-tree.js';
import { errorFrom, type FromThread, type ToThread } from './protocol.js';

/** A thread that is blocked inside a system call cannot be ended; it runs no more JavaScript, so we stop waiting. */
const LONGEST_EXIT_MS = 2000;

type Result = { value?: unknown; failure?: Failure; spent: boolean };

export interface ThreadEvents {
  onReady(thread: JobThread): void;
  /** `failure` says why, for a call that was waiting for this thread to start. */
  onExit(thread: JobThread, failure: Failure): void;
}

/** The runtime's end of one worker thread. */
export class JobThread {
  ready = false;
  /** When it began its call, or fell idle. */
  since = performance.now();
  private readonly worker: Worker;
  private readonly unread = new Int32Array(new SharedArrayBuffer(4));
  private call: { request: SandboxCall; resolve(result: Result): void } | undefined;
  private crash: Failure | undefined;

  constructor(
    program: string,
    folder: string,
    env: NodeJS.ProcessEnv,
    private readonly events: ThreadEvents,
  ) {
    this.worker = new Worker(program, { workerData: { folder, unread: this.unread }, env, execArgv: [] });
    this.worker.on('message', (message: FromThread) => this.receive(message));
    this.worker.on('error', (error) => {
      this.crash = { ...failureOf(error), stack: undefined };
    });
    this.worker.on('exit', (code) => {
      const failure = this.crash ?? {
        code: 'Exited',
        message: `The code called process.exit(${code}) before it had finished.`,
      };
      this.call?.resolve({ failure, spent: true });
      events.onExit(this, failure);
    });
  }

  /** Resolves once nothing of the call is left running, and says whether the thread is fit for another. */
  async serve(request: SandboxCall): Promise<Result> {
    const { entry, input, tag, host = {}, signal, graceMs = 0 } = request;
    let forceAt: number | undefined;
    let timer: NodeJS.Timeout | undefined;
    const stop = (): void => {
      this.send({ type: 'abort' });
      new ProcessTree(tag).signal('SIGTERM');
      forceAt = performance.now() + graceMs;
      timer = setTimeout(() => this.call?.resolve({ failure: failureOf(signal?.reason), spent: true }), graceMs);
    };
    this.since = performance.now();
    signal?.addEventListener('abort', stop);
    const result = await new Promise<Result>((resolve) => {
      this.call = { request, resolve };
      this.send({ type: 'call', entry, input, tag, host: Object.keys(host) });
    });
    this.call = undefined;
    signal?.removeEventListener('abort', stop);
    if (forceAt === undefined && !result.spent) return result;

    clearTimeout(timer);
    const tree = new ProcessTree(tag);
    // A thread inside execSync ends only when its child does, so the two are ended together.
    const mustEndTree = forceAt !== undefined || result.failure !== undefined;
    await Promise.all([this.end(), mustEndTree && tree.end(Math.max(0, (forceAt ?? 0) - performance.now()))]);
    return { ...result, spent: true };
  }

  async end(): Promise<void> {
    await Promise.race([this.worker.terminate(), delay(LONGEST_EXIT_MS, undefined, { ref: false })]);
  }

  private send(message: ToThread): void {
    this.worker.postMessage(message);
  }

  private receive(message: FromThread): void {
    switch (message.type) {
      case 'result':
        this.call?.resolve(message);
        return;
      case 'log':
        this.call?.request.onLog?.(message.text);
        markRead(this.unread, message.text);
        return;
      case 'ask':
        void this.answer(message);
        return;
      case 'ready':
        this.ready = true;
        this.events.onReady(this);
    }
  }

  private async answer({ id, name, args }: Extract<FromThread, { type: 'ask' }>): Promise<void> {
    try {
      const handler = this.call?.request.host?.[name];
      if (!handler) throw errorFrom({ code: 'JobEnded', message: 'The job has already ended.' });
      this.send({ type: 'answer', id, value: await handler(...(args as never[])) });
    } catch (error) {
      this.send({ type: 'answer', id, failure: failureOf(error) });
    }
  }
}
