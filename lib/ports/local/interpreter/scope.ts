import type { Cancel } from '../../clock.js';

/** The life of an execution, or of the branches of one state. An aborted scope never goes on. */
export class Scope {
  private ended = false;
  private cleanUps: Set<Cancel> | undefined;

  constructor(private readonly parent?: Scope) {}

  get aborted(): boolean {
    return this.ended || this.parent?.aborted === true;
  }

  abort(): void {
    this.ended = true;
    for (const cleanUp of this.cleanUps ?? []) cleanUp();
  }

  /** Runs `cleanUp` if this scope or one around it is aborted before the returned function is called. */
  onAbort(cleanUp: Cancel): Cancel {
    this.cleanUps ??= new Set();
    this.cleanUps.add(cleanUp);
    const forgetAbove = this.parent?.onAbort(cleanUp);
    return () => {
      this.cleanUps?.delete(cleanUp);
      forgetAbove?.();
    };
  }
}
