import { inspect } from 'node:util';

export const FAULTS = { namespace: 'Millrace', metric: 'Faults', dimension: 'Deployment' } as const;

/**
 * Logs a fault of Millrace's own, in the format from which CloudWatch also counts it. The alarm watches this count
 * and not Lambda's errors, since the runner steers a machine by throwing.
 */
export function faultReporter(deployment: string): (error: unknown) => void {
  const { namespace, metric, dimension } = FAULTS;
  const CloudWatchMetrics = [
    { Namespace: namespace, Dimensions: [[dimension]], Metrics: [{ Name: metric, Unit: 'Count' }] },
  ];
  return (error) => {
    const _aws = { Timestamp: Date.now(), CloudWatchMetrics };
    process.stdout.write(`${JSON.stringify({ fault: inspect(error), [dimension]: deployment, [metric]: 1, _aws })}\n`);
  };
}
