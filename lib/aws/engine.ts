import { randomUUID } from 'node:crypto';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SFNClient } from '@aws-sdk/client-sfn';
import { LocalWorkbench } from '../local/workbench.js';
import { CLIENT_OPTIONS } from '../ports/aws/clients.js';
import { DynamoStore } from '../ports/aws/dynamo-store.js';
import { MachineRegistry } from '../ports/aws/machine-registry.js';
import { awsMessenger } from '../ports/aws/messenger.js';
import { S3Blobs } from '../ports/aws/s3-blobs.js';
import { managedSecrets } from '../ports/aws/secrets-manager.js';
import { SqsQueues } from '../ports/aws/sqs-queues.js';
import { StepFunctions } from '../ports/aws/step-functions.js';
import type { BlobLinks } from '../ports/blobs.js';
import { type Clock, systemClock } from '../ports/clock.js';
import type { Ports } from '../ports/index.js';
import { createServices, type Services } from '../runtime/services.js';
import { TravellingWorkspaces } from '../runtime/workspace/travelling.js';
import { seedWorkspace } from '../sandbox/seed.js';
import { readBlob } from '../store/payloads.js';
import { bundleKey } from '../store/projects.js';
import { readPools } from './pool-settings.js';
import { type Settings, secretPrefix } from './settings.js';

export interface AwsOptions {
  report(error: unknown): void;
  /** Where bundles are unpacked and jobs have their workspaces. */
  folder?: string;
  clock?: Clock;
  links?: BlobLinks;
  /** Lets a test wrap or replace ports. */
  adapt?(ports: Omit<Ports, 'machines'>): Omit<Ports, 'machines'>;
}

/** Millrace on AWS: the adapters, wired together for one function or one pool's worker. */
export interface AwsEngine {
  services: Services;
  machines: StepFunctions;
  workbench: LocalWorkbench;
  clients: { dynamodb: DynamoDBClient; s3: S3Client };
  close(): Promise<void>;
}

export function openAws(settings: Settings, options: AwsOptions): AwsEngine {
  const { report, folder = join(tmpdir(), 'millrace'), clock = systemClock, adapt = (ports) => ports } = options;
  const clients = { dynamodb: new DynamoDBClient(CLIENT_OPTIONS), s3: new S3Client(CLIENT_OPTIONS) };
  const sfn = new SFNClient(CLIENT_OPTIONS);
  const store = new DynamoStore(clients.dynamodb, settings.table, clock);
  const blobs = new S3Blobs(clients.s3, settings.bucket, options.links);
  const workbench = new LocalWorkbench(join(folder, 'bundles'));
  workbench.readZip = (project, digest) => readBlob(blobs, bundleKey(project, digest));
  const ports = adapt({
    store,
    tokens: new DynamoStore(clients.dynamodb, settings.tokenTable, clock),
    blobs,
    // No function can see whether another lives, so a lease ends only by running out.
    presence: { id: randomUUID().slice(0, 8), isDead: () => false },
    clock,
    report,
    workspaces: new TravellingWorkspaces(join(folder, 'workspaces'), { store, blobs }, (run, node, into) =>
      seedWorkspace(workbench.bundles, run, node, into),
    ),
    sandbox: workbench.sandbox,
    secrets: managedSecrets(secretPrefix(settings.name)),
    messenger: awsMessenger(process.env),
    queues: new SqsQueues(settings.name, readPools()),
    random: Math.random,
  });
  const machines = new StepFunctions(sfn, new MachineRegistry(sfn, ports, settings), clock, settings.runner);
  return {
    services: createServices({ ...ports, machines }),
    machines,
    workbench,
    clients,
    async close() {
      await workbench.close();
      for (const client of [sfn, ...Object.values(clients)]) client.destroy();
    },
  };
}
