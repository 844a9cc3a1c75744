import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, ProjectionType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { BlockPublicAccess, Bucket, BucketEncryption, HttpMethods } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { keyNames } from '../ports/aws/table.js';
import { INDEXES, type IndexName } from '../ports/store.js';
import { acknowledge } from './acknowledge.js';

function keysOf(index?: IndexName) {
  const { pk, sk } = keyNames(index);
  return { partitionKey: { name: pk, type: AttributeType.STRING }, sortKey: { name: sk, type: AttributeType.STRING } };
}

/** All that a deployment remembers. */
export class Storage extends Construct {
  readonly table: Table;
  readonly tokenTable: Table;
  readonly bucket: Bucket;

  constructor(scope: Construct, id: string, removalPolicy: RemovalPolicy) {
    super(scope, id);
    const table = {
      ...keysOf(),
      billingMode: BillingMode.PAY_PER_REQUEST,
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      removalPolicy,
    };
    this.table = new Table(this, 'Records', table);
    for (const index of INDEXES)
      this.table.addGlobalSecondaryIndex({
        indexName: index,
        ...keysOf(index),
        projectionType: ProjectionType.KEYS_ONLY,
      });
    this.tokenTable = new Table(this, 'Tokens', table);

    this.bucket = new Bucket(this, 'Files', {
      blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
      encryption: BucketEncryption.S3_MANAGED,
      enforceSSL: true,
      lifecycleRules: [
        { prefix: '#transfers/', expiration: Duration.days(1) },
        { abortIncompleteMultipartUploadAfter: Duration.days(1) },
      ],
      // The console moves files at signed addresses. The signature admits a request, whatever page it comes from.
      cors: [{ allowedMethods: [HttpMethods.GET, HttpMethods.PUT], allowedOrigins: ['*'], allowedHeaders: ['*'] }],
      removalPolicy,
      autoDeleteObjects: removalPolicy === RemovalPolicy.DESTROY,
    });
    acknowledge(
      this.bucket,
      'S1',
      "Only the deployment's own roles reach the bucket, and the API logs what users ask.",
    );
  }
}
