import { useMemo } from 'react';

/**
 * An idempotency key for one request as it stands. If the answer is lost and the user presses the button again, the
 * work is still done only once.
 */
export function useOnce(input: object): { key: string } {
  const request = JSON.stringify(input);
  // biome-ignore lint/correctness/useExhaustiveDependencies: another request needs another key
  return useMemo(() => ({ key: crypto.getRandomValues(new Uint32Array(4)).join('-') }), [request]);
}
