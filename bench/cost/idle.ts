import { readFileSync } from 'node:fs';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Millrace } from '../../lib/cdk/index.js';
import type { Usage } from '../../lib/model/prices.js';
import { scratchFolder } from '../support.js';

const MINUTES = 730 * 60;
const MINUTES_IN = { minute: 1, hour: 60, day: 1440 };

/** Lambda keeps up to five long polls of 20 s open on a queue. */
const POLLS_PER_MINUTE = 5 * 3;

/** What costs nothing while it is not used, or, like a table, only by the bytes that it holds. */
const FREE_AT_REST = [
  /^AWS::(IAM|ApiGatewayV2|SNS|SQS|S3|Logs|Events|StepFunctions)::/,
  /^AWS::Lambda::(Function|Permission|EventInvokeConfig)$/,
  /^AWS::(Scheduler::ScheduleGroup|DynamoDB::Table)$/,
];

/** The default stack's month with no runs, read from its template. `rings` is how often it calls the sweeper. */
export function idleStack(): Required<Pick<Usage, 'alarmMetrics' | 'secrets' | 'queueRequests' | 'rings'>> {
  const { context } = JSON.parse(readFileSync('cdk.json', 'utf8'));
  const stack = new Stack(new App({ outdir: scratchFolder(), context }), 'Millrace');
  new Millrace(stack, 'Batch');
  const usage = { alarmMetrics: 0, secrets: 0, queueRequests: 0, rings: 0 };
  const resources = Template.fromStack(stack).toJSON().Resources;
  for (const { Type: type, Properties: props } of Object.keys(resources).map((id) => resources[id])) {
    if (type === 'AWS::CloudWatch::Alarm')
      usage.alarmMetrics += props.Metrics?.filter((metric: object) => 'MetricStat' in metric).length ?? 1;
    else if (type === 'AWS::SecretsManager::Secret') usage.secrets++;
    else if (type === 'AWS::Lambda::EventSourceMapping') usage.queueRequests += POLLS_PER_MINUTE * MINUTES;
    else if (type === 'AWS::Scheduler::Schedule') {
      const [, count, unit] = /^rate\((\d+) (minute|hour|day)/.exec(props.ScheduleExpression) ?? [];
      usage.rings += MINUTES / (Number(count) * MINUTES_IN[unit as keyof typeof MINUTES_IN]);
    } else if (!FREE_AT_REST.some((free) => free.test(type)) || props?.ProvisionedThroughput)
      throw new Error(`The stack has a ${type}, which has no price here`);
  }
  return usage;
}
