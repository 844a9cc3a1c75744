import type { Protection } from '../pools/worker.js';
import type { Clock } from '../ports/clock.js';

/** The most that ECS gives. A task that dies loses it at once. */
const PROTECTED_MINUTES = 48 * 60;
const RENEW_MS = 60 * 60_000;
const RENEW_RETRY_MS = 60_000;
const ANSWER_MS = 10_000;

/** Keeps ECS from stopping this task when its service scales in or is deployed. `agent` is `ECS_AGENT_URI`. */
export class TaskProtection implements Protection {
  private renewAt: number | undefined;
  private last: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly agent: string,
    private readonly clock: Clock,
    private readonly report: (error: unknown) => void,
  ) {}

  hold(): Promise<void> {
    return this.inTurn(async () => {
      if (this.renewAt !== undefined && this.clock.now() < this.renewAt) return;
      try {
        await this.put({ ProtectionEnabled: true, ExpiresInMinutes: PROTECTED_MINUTES });
        this.renewAt = this.clock.now() + RENEW_MS;
      } catch (error) {
        if (this.renewAt === undefined) throw error;
        // What it was given before has many hours to run.
        this.report(error);
        this.renewAt = this.clock.now() + RENEW_RETRY_MS;
      }
    });
  }

  release(): Promise<void> {
    return this.inTurn(async () => {
      if (this.renewAt === undefined) return;
      this.renewAt = undefined;
      await this.put({ ProtectionEnabled: false });
    });
  }

  private inTurn(change: () => Promise<void>): Promise<void> {
    const changed = this.last.then(change);
    this.last = changed.catch(() => {});
    return changed;
  }

  private async put(state: { ProtectionEnabled: boolean; ExpiresInMinutes?: number }): Promise<void> {
    const response = await fetch(`${this.agent}/task-protection/v1/state`, {
      method: 'PUT',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(state),
      signal: AbortSignal.timeout(ANSWER_MS),
    });
    const answer = (await response.json()) as { protection?: { ProtectionEnabled?: boolean } };
    // A refusal comes as a `failure` with status 200.
    if (answer.protection?.ProtectionEnabled !== state.ProtectionEnabled)
      throw new Error(`ECS did not change the task's protection: ${JSON.stringify(answer)}`);
  }
}
