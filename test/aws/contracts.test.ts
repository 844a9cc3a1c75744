import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { describe, expect, test } from 'vitest';
import { DynamoStore } from '../../lib/ports/aws/dynamo-store.js';
import { S3Blobs } from '../../lib/ports/aws/s3-blobs.js';
import { presignedLinks } from '../../lib/ports/aws/s3-links.js';
import { managedSecrets } from '../../lib/ports/aws/secrets-manager.js';
import { systemClock } from '../../lib/ports/clock.js';
import { ABSENT } from '../../lib/ports/store.js';
import { blobsContract } from '../ports/blobs-contract.js';
import { machinesContract } from '../ports/machines-contract.js';
import { secretsContract } from '../ports/secrets-contract.js';
import { storeContract } from '../ports/store-contract.js';
import { statusesOf } from '../support/engine.js';
import { motoEngine, motoEngineWith } from './support/engine.js';
import { motoForFile } from './support/moto.js';
import { createBucket, createTable, uniqueName } from './support/resources.js';

const moto = motoForFile();

describe('DynamoDB', () => {
  storeContract(async () => new DynamoStore(new DynamoDBClient(), await createTable(), systemClock));
});

describe('S3', () => {
  blobsContract(async () => new S3Blobs(new S3Client(), await createBucket()));
});

describe('Step Functions', () => {
  machinesContract(async (runner) => {
    const { machines, settings } = await motoEngine(moto);
    moto.functions.set(settings.name, runner);
    return machines;
  });
});

describe('Secrets Manager', () => {
  secretsContract(async (project, name, SecretString) => {
    const prefix = uniqueName();
    await new SecretsManagerClient().send(
      new CreateSecretCommand({ Name: `${prefix}/${project}/${name}`, SecretString }),
    );
    return managedSecrets(prefix);
  });
});

test('a conditional write whose answer was lost has still held', async () => {
  const store = new DynamoStore(new DynamoDBClient(), await createTable(), systemClock);
  const key = { pk: 'p/test', sk: 'a' };
  moto.intercept = async (_call, pass) => {
    moto.intercept = undefined;
    await pass();
  };
  const before = moto.calls.length;
  expect(await store.write([{ put: key, data: 'mine', expect: ABSENT }])).toBe(true);
  expect(moto.calls.slice(before).map(({ operation }) => operation)).toEqual(['PutItem', 'PutItem']);
  expect(await store.write([{ put: key, data: 'mine', expect: ABSENT }])).toBe(false);
  expect(await store.get(key)).toMatchObject({ version: 1, data: 'mine' });
});

test('a signed address takes a plain PUT, binds its length, and gives the blob back as a download', async () => {
  const links = await presignedLinks(await createBucket());
  const address = await links.upload('#transfers/uploads/a', 5);
  expect(new URL(address).searchParams.get('X-Amz-SignedHeaders')).toBe('content-length;host');
  expect(address).not.toContain('checksum');
  expect([links.origin, (await fetch(address, { method: 'PUT', body: Buffer.from('hello') })).status]).toEqual([
    moto.url,
    200,
  ]);
  const download = await fetch(
    await links.download('#transfers/uploads/a', { type: 'text/csv', disposition: 'attachment' }),
  );
  expect(await download.text()).toBe('hello');
});

test('one machine serves run after run, with an edge that its nesting cannot hold', async () => {
  const engine = await motoEngineWith(
    moto,
    `export const f = flow('f', { params: z.object({ n: z.number() }) });
     const a = f.job('a', { run: (ctx) => ctx.params.n }), b = f.job('b', { run: () => 10 });
     f.job('c', { after: { a }, run: () => {} });
     f.job('d', { after: { a, b }, run: ({ inputs }) => inputs.a + inputs.b });`,
  );
  for (const n of [1, 2]) {
    const run = await engine.run('f', { params: { n } });
    expect(statusesOf(run)).toEqual({ a: 'SUCCEEDED', b: 'SUCCEEDED', c: 'SUCCEEDED', d: 'SUCCEEDED' });
    expect(run.jobs.d.output).toBe(10 + n);
  }
});
