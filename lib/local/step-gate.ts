/** Counts the steps that are under way, and can hold back all later ones. */
export class StepGate {
  private underWay = 0;
  private drained: Promise<void> | undefined;
  private onIdle = (): void => {};

  async pass<T>(step: () => Promise<T>): Promise<T> {
    // It never begins here. The next process's pass comes to it again.
    if (this.drained) return new Promise(() => {});
    this.underWay++;
    try {
      return await step();
    } finally {
      if (--this.underWay === 0) this.onIdle();
    }
  }

  drain(): Promise<void> {
    this.drained ??= new Promise((resolve) => {
      this.onIdle = resolve;
      if (this.underWay === 0) resolve();
    });
    return this.drained;
  }
}
