import { randomBytes } from 'node:crypto';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { keyNames } from '../../../lib/ports/aws/table.js';
import { INDEXES } from '../../../lib/ports/store.js';

export function uniqueName() {
  return `test-${randomBytes(4).toString('hex')}`;
}

export async function createTable(name = uniqueName()) {
  const schema = ({ pk, sk }) => [
    { AttributeName: pk, KeyType: 'HASH' },
    { AttributeName: sk, KeyType: 'RANGE' },
  ];
  await new DynamoDBClient().send(
    new CreateTableCommand({
      TableName: name,
      BillingMode: 'PAY_PER_REQUEST',
      AttributeDefinitions: [undefined, ...INDEXES]
        .flatMap((index) => Object.values(keyNames(index)))
        .map((AttributeName) => ({ AttributeName, AttributeType: 'S' })),
      KeySchema: schema(keyNames()),
      GlobalSecondaryIndexes: INDEXES.map((index) => ({
        IndexName: index,
        KeySchema: schema(keyNames(index)),
        Projection: { ProjectionType: 'KEYS_ONLY' },
      })),
    }),
  );
  return name;
}

export async function createBucket(name = uniqueName()) {
  await new S3Client().send(new CreateBucketCommand({ Bucket: name }));
  return name;
}
