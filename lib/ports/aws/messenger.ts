import type { Message, Messenger } from '../messenger.js';
import { jsonOf, postWebhook, SEND_TIMEOUT_MS } from '../webhook.js';

/* The clients are loaded when first needed: most functions never send. The outbox retries, so they do not. */

export async function publishToTopic(topicArn: string, message: Message): Promise<void> {
  const { SNSClient, PublishCommand } = await import('@aws-sdk/client-sns');
  const client = new SNSClient({ region: topicArn.split(':')[3] as string, maxAttempts: 1 });
  const { id, subject, text, data } = message;
  const command = new PublishCommand({
    TopicArn: topicArn,
    // SNS has refused subjects that are not printable ASCII. The message's first line has the names in full.
    Subject: subject.replace(/[^ -~]/gu, '?'),
    MessageStructure: 'json',
    Message: JSON.stringify({ default: jsonOf(message), email: text, sms: subject }),
    MessageAttributes: { event: { DataType: 'String', StringValue: String(data.event) } },
    ...(topicArn.endsWith('.fifo') && { MessageGroupId: String(data.project), MessageDeduplicationId: id }),
  });
  await client.send(command, { abortSignal: AbortSignal.timeout(SEND_TIMEOUT_MS) }).finally(() => client.destroy());
}

async function sendWithSes(from: string | undefined, to: string, { subject, text }: Message): Promise<void> {
  if (!from) throw new Error('Mail has no sender. Give the Millrace construct an address that SES has verified.');
  const { SESv2Client, SendEmailCommand } = await import('@aws-sdk/client-sesv2');
  const client = new SESv2Client({ maxAttempts: 1 });
  const command = new SendEmailCommand({
    FromEmailAddress: from,
    Destination: { ToAddresses: [to] },
    Content: {
      Simple: { Subject: { Data: subject, Charset: 'UTF-8' }, Body: { Text: { Data: text, Charset: 'UTF-8' } } },
    },
  });
  await client.send(command, { abortSignal: AbortSignal.timeout(SEND_TIMEOUT_MS) }).finally(() => client.destroy());
}

export function awsMessenger(env: NodeJS.ProcessEnv): Messenger {
  return {
    consoleUrl: env.MILLRACE_CONSOLE_URL || undefined,
    mail: (to, message) => sendWithSes(env.MILLRACE_MAIL_FROM, to, message),
    sns: publishToTopic,
    webhook: postWebhook,
  };
}
