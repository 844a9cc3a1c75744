import type { Lane, PoolInfo, Ticket } from '../../model/pools.js';
import type { Delivery, Queues } from '../queues.js';
import { CLIENT_OPTIONS, once } from './clients.js';

/** Short, because a worker that is leaving waits for its last poll. */
const POLL_SECONDS = 5;

/** The kind comes before the pool's name, so that no name can be taken for another pool's second queue. */
export function laneName(deployment: string, { pool, steady }: Lane): string {
  return `${deployment}-${steady ? 'steady' : 'pool'}-${pool}`;
}

export function deadLetterName(deployment: string, pool: string): string {
  return `${deployment}-dead-${pool}`;
}

/** The SDK is loaded on first use, so a flow with no pool never pays for it. */
export class SqsQueues implements Queues {
  private readonly urls = new Map<string, string>();
  private readonly connect = once(async () => {
    const sdk = await import('./sqs-sdk.js');
    const requestHandler = { ...CLIENT_OPTIONS.requestHandler, socketTimeout: (POLL_SECONDS + 5) * 1000 };
    return { sdk, client: new sdk.SQSClient({ ...CLIENT_OPTIONS, requestHandler, useQueueUrlAsEndpoint: false }) };
  });

  constructor(
    private readonly deployment: string,
    readonly pools: readonly PoolInfo[],
  ) {}

  async send(lane: Lane, ticket: Ticket, DelaySeconds = 0): Promise<void> {
    const { sdk, client, QueueUrl } = await this.open(laneName(this.deployment, lane));
    await client.send(new sdk.SendMessageCommand({ QueueUrl, MessageBody: JSON.stringify(ticket), DelaySeconds }));
  }

  /** One message at a time, which is what spreads a fan-out over the workers. */
  async receive(lane: Lane): Promise<Delivery | undefined> {
    const { sdk, client, QueueUrl } = await this.open(laneName(this.deployment, lane));
    const { Messages } = await client.send(new sdk.ReceiveMessageCommand({ QueueUrl, WaitTimeSeconds: POLL_SECONDS }));
    if (!Messages?.[0]) return undefined;
    const { Body: body = '', ReceiptHandle } = Messages[0];
    const remove = async (): Promise<void> => {
      await client.send(new sdk.DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    };
    return {
      body,
      remove,
      async hide(VisibilityTimeout) {
        await client.send(new sdk.ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout }));
      },
      reject: async (reason) => {
        const dead = await this.open(deadLetterName(this.deployment, lane.pool));
        const MessageAttributes = { reason: { DataType: 'String', StringValue: reason } };
        await client.send(
          new sdk.SendMessageCommand({ QueueUrl: dead.QueueUrl, MessageBody: body, MessageAttributes }),
        );
        await remove();
      },
    };
  }

  async count(lane: Lane): Promise<{ waiting: number; received: number }> {
    const { sdk, client, QueueUrl } = await this.open(laneName(this.deployment, lane));
    const { Attributes: all = {} } = await client.send(
      new sdk.GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }),
    );
    return {
      waiting: Number(all.ApproximateNumberOfMessages) + Number(all.ApproximateNumberOfMessagesDelayed),
      received: Number(all.ApproximateNumberOfMessagesNotVisible),
    };
  }

  private async open(QueueName: string) {
    const { sdk, client } = await this.connect();
    if (!this.urls.has(QueueName))
      this.urls.set(QueueName, (await client.send(new sdk.GetQueueUrlCommand({ QueueName }))).QueueUrl as string);
    return { sdk, client, QueueUrl: this.urls.get(QueueName) };
  }
}
