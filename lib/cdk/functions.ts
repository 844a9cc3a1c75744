import { join } from 'node:path';
import { Duration, RemovalPolicy, Size } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  Architecture,
  Code,
  type FunctionOptions,
  Function as LambdaFunction,
  RecursiveLoop,
  Runtime,
} from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { toEnvironment } from '../aws/settings.js';
import { PACKAGE_ROOT } from '../project/installation.js';
import { acknowledge } from './acknowledge.js';
import type { Deployment } from './deployment.js';
import type { RunnerProps } from './props.js';

/** The name of a file in `functions/`. */
export type EntryPoint = 'api' | 'deployer' | 'launcher' | 'runner' | 'sweeper';

export function addLogGroup(scope: Construct, id: string, retention: RetentionDays): LogGroup {
  return new LogGroup(scope, id, { retention, removalPolicy: RemovalPolicy.DESTROY });
}

/** A function with a role of its own, which can do nothing yet but write its log. */
export function addFunction(
  scope: Construct,
  id: string,
  { logRetention }: Deployment,
  options: FunctionOptions & { entry: EntryPoint },
): LambdaFunction {
  const logGroup = addLogGroup(scope, `${id}Logs`, logRetention);
  const role = new Role(scope, `${id}Role`, { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  logGroup.grantWrite(role);
  const created = new LambdaFunction(scope, id, {
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    code: Code.fromAsset(join(PACKAGE_ROOT, 'dist', 'lambda')),
    handler: `dist/${options.entry}.handler`,
    role,
    logGroup,
    ...options,
  });
  acknowledge(created, 'L1', 'Node.js 24 is the runtime that this release of Millrace is built for.');
  return created;
}

export function addRunner(
  scope: Construct,
  deployment: Deployment,
  functionName: string,
  description: string,
  props: RunnerProps,
): LambdaFunction {
  return addFunction(scope, 'Runner', deployment, {
    entry: 'runner',
    functionName,
    description,
    memorySize: props.memorySize ?? 1024,
    timeout: props.timeout ?? Duration.minutes(15),
    ephemeralStorageSize: props.ephemeralStorageSize ?? Size.gibibytes(2),
    environment: { ...props.environment, ...toEnvironment(deployment.settings) },
    layers: props.layers ?? [],
    // A long chain of jobs is one function that leads to itself, which Lambda may take for a runaway loop.
    recursiveLoop: RecursiveLoop.ALLOW,
  });
}
