const MILLION = 1e6;
const GIB = 1024 ** 3;

/** AWS's list prices in us-east-1, in USD for one of each, with no free tier. */
const PRICES = {
  /** Step Functions, Standard. */
  transitions: 25 / MILLION,
  invocations: 0.2 / MILLION,
  /** Lambda on arm64. */
  gbSeconds: 0.0000133334,
  /** DynamoDB on demand. */
  writeUnits: 0.625 / MILLION,
  readUnits: 0.125 / MILLION,
  /** S3. A listing costs as much as a put. */
  puts: 5 / MILLION,
  gets: 0.4 / MILLION,
  queueRequests: 0.4 / MILLION,
  rings: 1 / MILLION,
  apiRequests: 1 / MILLION,
  /** Taken in by CloudWatch Logs, and kept for a month. */
  logBytes: (0.5 + 0.03) / GIB,
  /** The rest are for a month. A table's bytes are billed twice: to store, and for point-in-time recovery. */
  tableBytes: (0.25 + 0.2) / GIB,
  bucketBytes: 0.023 / GIB,
  alarmMetrics: 0.1,
  secrets: 0.4,
} as const;

/** How many of each thing that AWS bills. */
export type Usage = Partial<Record<keyof typeof PRICES, number>>;

/** Lambda logs the start, the end and a report of every call. */
export const LOG_BYTES_PER_INVOCATION = 350;

export function priceOf(usage: Usage): number {
  return Object.entries(usage).reduce((usd, [name, count]) => usd + count * PRICES[name as keyof Usage], 0);
}

/** Two significant digits, and cents from ten cents up: most runs cost a fraction of one. */
export function formatUsd(usd: number): string {
  const digits =
    usd >= 0.1 || usd === 0 ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : { maximumSignificantDigits: 2 };
  return `$${usd.toLocaleString('en', digits)}`;
}
