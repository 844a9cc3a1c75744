import { CreateEmailIdentityCommand, SESv2Client } from '@aws-sdk/client-sesv2';
import { CreateTopicCommand, SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, test } from 'vitest';
import * as api from '../../lib/api/operations/index.js';
import { CLIENT_OPTIONS } from '../../lib/ports/aws/clients.js';
import { awsMessenger } from '../../lib/ports/aws/messenger.js';
import { systemClock } from '../../lib/ports/clock.js';
import { fireSchedule } from '../../lib/schedules/fire.js';
import { sweep } from '../../lib/sweep/sweep.js';
import { motoEngine } from './support/engine.js';
import { ACCOUNT, motoForFile } from './support/moto.js';

const moto = motoForFile();
const REF = { project: 'test', flow: 'f', name: 's' };
const DAY = 86_400_000;

test('a fire that is delivered three times makes one run, whose failure reaches SES and SNS', async () => {
  const [sns, sqs] = [new SNSClient(CLIENT_OPTIONS), new SQSClient(CLIENT_OPTIONS)];
  await new SESv2Client(CLIENT_OPTIONS).send(new CreateEmailIdentityCommand({ EmailIdentity: 'batch@example.com' }));
  const { TopicArn } = await sns.send(new CreateTopicCommand({ Name: 'alerts' }));
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: 'alerts' }));
  await sns.send(
    new SubscribeCommand({
      TopicArn,
      Protocol: 'sqs',
      Endpoint: `arn:aws:sqs:${await sqs.config.region()}:${ACCOUNT}:alerts`,
    }),
  );

  let ahead = 0;
  const { services, register, call, ended } = await motoEngine(moto, {
    clock: { ...systemClock, now: () => Date.now() + ahead },
    adapt: (ports) => ({
      ...ports,
      alarms: { set: async () => {}, remove: async () => {} },
      messenger: awsMessenger({ MILLRACE_MAIL_FROM: 'batch@example.com' }),
    }),
  });
  await register(`export const f = flow('f', { notify: ['ops@example.com', '${TopicArn}'] });
    f.job('a', { run() { throw new Error('no funds'); } });
    f.schedule('s', { every: '1d', params: { date: '{scheduled:yyyy-MM-dd}' } });`);
  ahead = DAY;
  await Promise.all([1, 2, 3].map(() => fireSchedule(services, REF)));
  const { items: fires } = await call(api.listFires, REF);
  expect(fires).toMatchObject([{ outcome: 'run' }]);
  expect((await ended(fires[0].run)).status).toBe('FAILED');
  expect((await call(api.listRuns, {})).items).toHaveLength(1);

  await sweep(services);
  expect((await call(api.listNotifications, { project: 'test' })).items).toMatchObject([
    { status: 'sent' },
    { status: 'sent' },
  ]);
  const { Messages } = await sqs.send(new ReceiveMessageCommand({ QueueUrl }));
  expect(JSON.parse(JSON.parse(Messages[0].Body).Message)).toMatchObject({
    subject: 'test/f failed',
    params: { date: fires[0].scheduledTime.slice(0, 10) },
    failedJobs: [{ name: 'a', message: 'no funds' }],
  });
});

test('a queued run parks its task until the run before has ended', async () => {
  const { register, start, ended } = await motoEngine(moto);
  await register(
    `export const f = flow('f'); f.job('a', { run: () => new Promise((done) => setTimeout(done, 1500)) });`,
  );
  const runs = [await start('f'), await start('f', { overlap: 'queue' })];
  const [first, second] = await Promise.all(runs.map(ended));
  expect([first.status, second.status]).toEqual(['SUCCEEDED', 'SUCCEEDED']);
  expect(second.jobs.a.startedAt >= first.endedAt).toBe(true);
});
