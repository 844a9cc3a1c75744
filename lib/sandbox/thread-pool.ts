import { availableParallelism, totalmem } from 'node:os';
import type { Failure } from '../model/errors.js';
import type { SandboxCall } from '../ports/sandbox.js';
import { JobThread } from './job-thread.js';
import { errorFrom } from './protocol.js';

const CORES = availableParallelism();
const THREAD_BYTES = 32 * 1024 * 1024;
const MOST_THREADS = Math.max(
  4,
  Math.min(1000, Math.floor(Math.min(totalmem(), process.constrainedMemory() || totalmem()) / 2 / THREAD_BYTES)),
);

/** A call that has run this long is not about to free its thread. Starting a thread costs several times as much. */
const SLOW_CALL_MS = 10;
const MOST_SPARE = 16;
const IDLE_MS = 60_000;
const LOAD_MS = 120_000;

interface Waiting {
  request: SandboxCall;
  resolve(value: unknown): void;
  reject(error: unknown): void;
  /** Takes the call out of the queue if it is stopped before it starts. */
  withdraw?(): void;
}

/**
 * The threads of one bundle. A call has a thread to itself, which is what lets it be stopped, or crash, alone.
 * Quick calls queue for a few warm threads; the pool grows only when the calls in hand turn out to be slow.
 */
export class ThreadPool {
  private readonly queue = new Set<Waiting>();
  private readonly idle: JobThread[] = [];
  private readonly busy = new Set<JobThread>();
  private readonly starting = new Set<JobThread>();
  private review: NodeJS.Timeout | undefined;
  private readonly housekeeping = setInterval(() => this.endStale(), IDLE_MS / 4).unref();
  private closed = false;

  constructor(
    private readonly program: string,
    private readonly folder: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  call(request: SandboxCall): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const waiting: Waiting = { request, resolve, reject };
      const thread = this.idle.pop();
      if (thread) return void this.serve(thread, waiting);
      const { signal } = request;
      signal?.throwIfAborted();
      waiting.withdraw = () => this.queue.delete(waiting) && reject(signal?.reason);
      signal?.addEventListener('abort', waiting.withdraw);
      this.queue.add(waiting);
      if (this.busy.size + this.starting.size === 0) this.startThread();
      this.reviewSoon();
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.review);
    clearInterval(this.housekeeping);
    await Promise.all([...this.idle, ...this.busy, ...this.starting].map((thread) => thread.end()));
  }

  private async serve(thread: JobThread, { request, resolve, reject, withdraw }: Waiting): Promise<void> {
    if (withdraw) request.signal?.removeEventListener('abort', withdraw);
    request.onStart?.();
    if (request.signal?.aborted) {
      this.offer(thread);
      return reject(request.signal.reason);
    }
    this.busy.add(thread);
    this.reviewSoon();
    const { value, failure, spent } = await thread.serve(request);
    this.busy.delete(thread);
    // A closed pool stands for a process that has ended, whose calls nobody hears of again.
    if (this.closed) return;
    if (!spent) this.offer(thread);
    if (failure) reject(errorFrom(failure));
    else resolve(value);
  }

  private offer(thread: JobThread): void {
    thread.since = performance.now();
    const [next] = this.queue;
    if (!next) return void this.idle.push(thread);
    this.queue.delete(next);
    void this.serve(thread, next);
  }

  private startThread(): void {
    const onReady = (thread: JobThread): void => {
      this.starting.delete(thread);
      this.offer(thread);
      this.grow();
    };
    this.starting.add(
      new JobThread(this.program, this.folder, this.env, {
        onReady,
        onExit: (thread, failure) => this.forget(thread, failure),
      }),
    );
  }

  private forget(thread: JobThread, failure: Failure): void {
    if (this.idle.includes(thread)) this.idle.splice(this.idle.indexOf(thread), 1);
    if (!this.starting.delete(thread) || this.closed) return;
    // Code that ends its thread while it loads would do so again, so a call fails rather than waits.
    const [next] = this.queue;
    if (!next) return;
    this.queue.delete(next);
    next.reject(errorFrom(failure));
  }

  private reviewSoon(): void {
    this.review ??= setTimeout(() => {
      this.review = undefined;
      this.grow();
      if (this.queue.size > 0 || this.starting.size > 0 || [...this.busy].some(isQuickSoFar)) this.reviewSoon();
    }, SLOW_CALL_MS);
  }

  private grow(): void {
    if (this.closed) return;
    const slow = [...this.busy].filter((thread) => !isQuickSoFar(thread)).length;
    // Jobs that run side by side tend to be followed by as many, so some threads are made ready ahead of them.
    const spare = slow > 1 ? Math.min(slow, MOST_SPARE) : 0;
    const forQueue =
      slow === this.busy.size ? this.queue.size : Math.min(this.queue.size, CORES - (this.busy.size - slow));
    const room = MOST_THREADS - this.idle.length - this.busy.size;
    const wanted = Math.min(Math.max(forQueue, 0) + spare - this.idle.length, CORES * 2, room);
    while (this.starting.size < wanted) this.startThread();
  }

  private endStale(): void {
    const now = performance.now();
    while (this.idle[0] && now - this.idle[0].since > IDLE_MS) void this.idle.shift()?.end();
    for (const thread of this.starting) {
      if (now - thread.since < LOAD_MS) continue;
      this.forget(thread, {
        code: 'LoadTimeout',
        message: `The project's code did not finish loading in ${LOAD_MS / 1000} s. Move slow work into a job.`,
      });
      void thread.end();
    }
  }
}

function isQuickSoFar(thread: JobThread): boolean {
  return performance.now() - thread.since < SLOW_CALL_MS;
}
