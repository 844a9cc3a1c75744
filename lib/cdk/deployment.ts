import { ArnFormat, type Stack } from 'aws-cdk-lib';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Settings } from '../aws/settings.js';
import type { Storage } from './storage.js';

/** What the parts of one `Millrace` share. */
export interface Deployment {
  stack: Stack;
  settings: Settings;
  storage: Storage;
  machineRole: IRole;
  logRetention: RetentionDays;
}

/** For ARNs of the form `arn:PARTITION:SERVICE:REGION:ACCOUNT:TYPE:NAME`. */
export function arnOf(stack: Stack, service: string, resource: string, resourceName: string): string {
  return stack.formatArn({ service, resource, resourceName, arnFormat: ArnFormat.COLON_RESOURCE_NAME });
}

/** Every runner's name starts with the shared one's, so that one grant covers those that are added later. */
export function sharedRunnerName(deployment: string): string {
  return `${deployment}-runner`;
}
