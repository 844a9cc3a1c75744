const now = (): number => performance.timeOrigin + performance.now();

/**
 * Memory that the runtime shares with one thread. Calls are numbered and may be sent ahead. The thread begins a call
 * only by taking its turn, and the runtime can withdraw the turns not yet taken, so no call is ever begun twice.
 */
export class Turns {
  private readonly next: BigInt64Array;
  private readonly begunAt: Float64Array;

  constructor(readonly memory = new SharedArrayBuffer(16)) {
    this.next = new BigInt64Array(memory, 0, 1);
    this.begunAt = new Float64Array(memory, 8, 1);
  }

  take(turn: number): boolean {
    if (Atomics.compareExchange(this.next, 0, BigInt(turn), BigInt(turn + 1)) !== BigInt(turn)) return false;
    this.begunAt[0] = now();
    return true;
  }

  end(): void {
    this.begunAt[0] = 0;
  }

  /** Withdraws every turn before `resumeAt` that is not yet taken, and returns the first of them. */
  withdraw(resumeAt: number): number {
    return Number(Atomics.exchange(this.next, 0, BigInt(resumeAt)));
  }

  /** How long the call in hand has run. Its result may wait to be read, so only the thread can tell. */
  get runningMs(): number {
    const begunAt = this.begunAt[0];
    return begunAt ? now() - begunAt : 0;
  }
}
