import colors from 'picocolors';

const BAR_WIDTH = 20;

/** It fills only when all is done, however close the rest is. */
export function progressBar(done: number, total: number): string {
  const share = total === 0 ? 1 : Math.min(done / total, 1);
  const filled = Math.floor(share * BAR_WIDTH);
  return `${colors.cyan('█'.repeat(filled))}${colors.dim('░'.repeat(BAR_WIDTH - filled))} ${Math.floor(share * 100)}%`;
}

/** Text that is redrawn in place, if stderr is a terminal. */
export async function statusLine(): Promise<{ (text: string): void; clear(): void } | undefined> {
  if (!process.stderr.isTTY) return undefined;
  return (await import('log-update')).createLogUpdate(process.stderr, { showCursor: true });
}
