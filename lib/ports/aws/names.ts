import { nameKey } from '../../model/ids.js';
import type { ScheduleRef } from '../alarms.js';

const LONGEST_MACHINE_NAME = 80;
const DIGEST_LENGTH = 12;

/** As readable as 80 plain characters allow. `digest` makes it unique. */
export function machineName(deployment: string, project: string, flow: string, digest: string): string {
  const readable = `${deployment}-${project.slice(0, 20)}-${flow.replace(/[^\w-]+/g, '_')}`;
  return `${readable.slice(0, LONGEST_MACHINE_NAME - DIGEST_LENGTH - 1)}-${digest.slice(0, DIGEST_LENGTH)}`;
}

const CONSOLES: Record<string, string> = {
  aws: 'console.aws.amazon.com',
  'aws-cn': 'console.amazonaws.cn',
  'aws-us-gov': 'console.amazonaws-us-gov.com',
};

/** An execution's page in the Step Functions console. The executions of local mode have none. */
export function executionUrl(execution: string | undefined): string | null {
  const [, partition = '', , region] = execution?.split(':') ?? [];
  const host = CONSOLES[partition];
  return host ? `https://${region}.${host}/states/home?region=${region}#/v2/executions/details/${execution}` : null;
}

/** The EventBridge schedule that CloudFormation keeps for a project's schedule. No alarm's own id has a dot. */
export function declaredScheduleName({ project, flow, name }: ScheduleRef): string {
  const readable = `${project}.${flow}.${name}`.replace(/[^\w.-]+/g, '_').slice(0, 50);
  return `${readable}.${nameKey(JSON.stringify([project, flow, name])).slice(0, DIGEST_LENGTH)}`;
}

/** How long EventBridge Scheduler tries to deliver a ring. The sweep has fired the schedule long before. */
export const FIRE_RETRIES = { attempts: 10, seconds: 3600 } as const;
