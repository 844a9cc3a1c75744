import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { openControl } from '../lib/aws/control.js';
import { serveQueue } from '../lib/aws/launcher.js';
import { readControlSettings } from '../lib/aws/settings.js';
import { CLIENT_OPTIONS } from '../lib/ports/aws/clients.js';

const { services } = await openControl();
const { fireQueueUrl: QueueUrl } = readControlSettings();
const sqs = new SQSClient(CLIENT_OPTIONS);

/** Acts on what the queue brings: a schedule that has rung, or an execution that someone has stopped. */
export function handler(event: SQSEvent): Promise<SQSBatchResponse> {
  return serveQueue(services, event, (MessageBody, DelaySeconds) =>
    sqs.send(new SendMessageCommand({ QueueUrl, MessageBody, DelaySeconds })),
  );
}
