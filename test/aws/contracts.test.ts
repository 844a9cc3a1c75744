import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { describe, expect, test } from 'vitest';
import { DynamoStore } from '../../lib/ports/aws/dynamo-store.js';
import { S3Blobs } from '../../lib/ports/aws/s3-blobs.js';
import { systemClock } from '../../lib/ports/clock.js';
import { blobsContract } from '../ports/blobs-contract.js';
import { storeContract } from '../ports/store-contract.js';
import { statusesOf } from '../support/engine.js';
import { motoEngineWith } from './support/engine.js';
import { motoForFile } from './support/moto.js';
import { createBucket, createTable } from './support/resources.js';

const moto = motoForFile();

describe('DynamoDB', () => {
  storeContract(async () => new DynamoStore(new DynamoDBClient(), await createTable(), systemClock));
});

describe('S3', () => {
  blobsContract(async () => new S3Blobs(new S3Client(), await createBucket()));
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
