import { Duration } from 'aws-cdk-lib';
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2';
import {
  Alarm,
  type AlarmProps,
  AlarmStatusWidget,
  ComparisonOperator,
  Dashboard,
  GraphWidget,
  type IMetric,
  MathExpression,
  Metric,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { type ITopic, Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { FAULTS } from '../aws/report.js';
import type { Deployment } from './deployment.js';
import type { MillraceProps } from './props.js';

const period = Duration.minutes(5);

interface Watched {
  httpApi: HttpApi;
  sweeper: IFunction;
  deadLetters: IQueue;
}

/** Alarms on Millrace itself. A flow that fails is the business of the flow's own `notify`. */
export class Monitoring extends Construct {
  readonly topic: ITopic;
  private readonly dashboard: Dashboard | undefined;

  constructor(scope: Construct, id: string, deployment: Deployment, props: MillraceProps, watched: Watched) {
    super(scope, id);
    const { httpApi, sweeper, deadLetters } = watched;
    this.topic = props.alarmTopic ?? this.addTopic(deployment);
    if (props.alarmEmail) this.topic.addSubscription(new EmailSubscription(props.alarmEmail));

    const faults = new Metric({
      namespace: FAULTS.namespace,
      metricName: FAULTS.metric,
      dimensionsMap: { [FAULTS.dimension]: deployment.settings.name },
      statistic: 'Sum',
      period,
    });
    const sweeps = new MathExpression({
      expression: 'calls - errors',
      usingMetrics: { calls: sweeper.metricInvocations(), errors: sweeper.metricErrors() },
      label: 'Sweeps',
      period,
    });
    const alarms = [
      this.addAlarm('Faults', faults, 'Millrace met a fault of its own. Search its log groups for "fault".'),
      this.addAlarm('SweepStalled', sweeps, 'No sweep has finished, so lost fires and dead workers go unnoticed.', {
        comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
        evaluationPeriods: 3,
        treatMissingData: TreatMissingData.BREACHING,
      }),
      this.addAlarm(
        'DeadLetters',
        deadLetters.metricApproximateNumberOfMessagesVisible({ period }),
        "A schedule's ring could not be delivered or served. The sweep fires it late. Read the queue, then purge it.",
      ),
      this.addAlarm('ApiErrors', httpApi.metricServerError({ period }), 'The API keeps answering 5xx.', {
        threshold: 5,
      }),
    ];
    if (!props.dashboard) return;

    const { table } = deployment.storage;
    this.dashboard = new Dashboard(this, 'Dashboard');
    this.dashboard.addWidgets(new AlarmStatusWidget({ alarms, width: 24, height: 2 }));
    this.dashboard.addWidgets(
      graph('Millrace', faults, sweeps),
      graph('API', httpApi.metricCount(), httpApi.metricServerError()),
      graph('DynamoDB', table.metricConsumedReadCapacityUnits(), table.metricConsumedWriteCapacityUnits()),
    );
  }

  watchPool(name: string, deadLetters: IQueue): void {
    const waiting = deadLetters.metricApproximateNumberOfMessagesVisible({ period });
    this.addAlarm(
      `Pool-${name}`,
      waiting,
      `No worker of pool ${name} could read a message. Read the queue, then purge it.`,
    );
  }

  /** Adds a row to the dashboard, if there is one. */
  showRunner(title: string, runner: IFunction): void {
    this.dashboard?.addWidgets(
      graph(`${title}: steps`, runner.metricInvocations(), runner.metricThrottles()),
      graph(`${title}: steps at once`, runner.metric('ConcurrentExecutions', { statistic: 'Maximum' })),
      graph(`${title}: longest step`, runner.metricDuration({ statistic: 'Maximum' })),
    );
  }

  /** A policy that demands TLS replaces the topic's default one, so CloudWatch must be let in by name. */
  private addTopic({ stack }: Deployment): Topic {
    const topic = new Topic(this, 'Topic', { enforceSSL: true });
    topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
        actions: ['sns:Publish'],
        resources: [topic.topicArn],
        conditions: { StringEquals: { 'aws:SourceAccount': stack.account } },
      }),
    );
    return topic;
  }

  private addAlarm(id: string, metric: IMetric, alarmDescription: string, rest: Partial<AlarmProps> = {}): Alarm {
    const defaults = { threshold: 1, evaluationPeriods: 1, treatMissingData: TreatMissingData.NOT_BREACHING };
    const alarm = new Alarm(this, id, { metric, alarmDescription, ...defaults, ...rest });
    alarm.addAlarmAction(new SnsAction(this.topic));
    return alarm;
  }
}

function graph(title: string, ...left: IMetric[]): GraphWidget {
  return new GraphWidget({ title, left, width: 8 });
}
