/**
 * For every SDK client. The SDK has no time limits of its own, and a socket that went silent while its function was
 * frozen would otherwise outlast a lease. Throttles and server errors are retried with jitter.
 */
export const CLIENT_OPTIONS = {
  maxAttempts: 8,
  requestHandler: { connectionTimeout: 3000, socketTimeout: 5000 },
  // Otherwise SQS goes to the host in a queue's URL, whatever endpoint is set.
  useQueueUrlAsEndpoint: false,
};

/** Puts off making something, such as a client that few calls need, until its first use. */
export function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}
