import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { TAG_VARIABLE } from './protocol.js';

const POLL_MS = 20;

/** A process in uninterruptible sleep can outlast SIGKILL; it runs no more of its own code, so we stop waiting. */
const LONGEST_DEATH_MS = 10_000;

function read(file: string): string {
  try {
    return readFileSync(file, 'latin1');
  } catch {
    // It has just ended, or belongs to another user.
    return '';
  }
}

function send(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    return false;
  }
}

/**
 * The processes of one attempt. On Linux they are found by group, by descent and by a tag in their environment, which
 * also finds one that has made itself a daemon. Elsewhere only the process group can be reached.
 */
export class ProcessTree {
  constructor(
    private readonly tag: string | undefined,
    private readonly group?: number,
  ) {}

  signal(signal: NodeJS.Signals): void {
    for (const pid of this.members()) send(pid, signal);
  }

  /** Waits for the processes to end by themselves, for `graceMs` at most, and then ends them. */
  async end(graceMs: number): Promise<void> {
    const forceAt = performance.now() + graceMs;
    for (
      let left = this.members();
      left.length > 0 && performance.now() < forceAt + LONGEST_DEATH_MS;
      left = this.members()
    ) {
      if (performance.now() >= forceAt) for (const pid of left) send(pid, 'SIGKILL');
      await setTimeout(POLL_MS);
    }
  }

  private members(): number[] {
    if (process.platform !== 'linux') return this.group !== undefined && send(-this.group, 0) ? [-this.group] : [];
    const marker = `${TAG_VARIABLE}=${this.tag}\0`;
    const children = new Map<number, number[]>();
    const members = new Set<number>();
    for (const pid of readdirSync('/proc').map(Number).filter(Boolean)) {
      const stat = read(`/proc/${pid}/stat`);
      const [state, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
      if (!parent || state === 'Z' || pid === process.pid) continue;
      children.set(Number(parent), [...(children.get(Number(parent)) ?? []), pid]);
      if (Number(group) === this.group || (this.tag && read(`/proc/${pid}/environ`).includes(marker))) members.add(pid);
    }
    for (const pid of members) for (const child of children.get(pid) ?? []) members.add(child);
    return [...members];
  }
}
