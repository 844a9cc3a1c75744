import { type Size, Token } from 'aws-cdk-lib';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import { type ContainerImage, CpuArchitecture } from 'aws-cdk-lib/aws-ecs';
import type { IAccessPoint, IFileSystem } from 'aws-cdk-lib/aws-efs';
import type { Construct } from 'constructs';
import { POOL_LIMITS } from '../model/pool-limits.js';
import { badProp } from './props.js';

/** An EFS file system that a pool's workers mount. */
export interface EfsMount {
  readonly fileSystem: IFileSystem;
  /** Sets the folder, and the user as whom the workers reach it. */
  readonly accessPoint?: IAccessPoint | undefined;
  /** Where jobs find it, such as `/mnt/shared`. */
  readonly path: string;
  /** @default false */
  readonly readOnly?: boolean | undefined;
}

/** The workers that Millrace runs on Fargate for a pool. */
export interface FargateProps {
  /**
   * It must have `millrace` on its path, as one made from Millrace's Dockerfile does. For a private registry use
   * `ContainerImage.fromRegistry(name, { credentials: secret })`.
   */
  readonly image: ContainerImage;
  readonly vpc: IVpc;
  /**
   * They must reach AWS's APIs and the image's registry. In public ones each worker gets a public address.
   * @default the VPC's private subnets, or its public ones if it has no others
   */
  readonly subnets?: SubnetSelection | undefined;
  /** @default a new one, which lets nothing in */
  readonly securityGroups?: ISecurityGroup[] | undefined;
  /**
   * Of each worker, where 1024 is one processor.
   * @default 1024
   */
  readonly cpu?: number | undefined;
  /**
   * Of each worker, in MiB.
   * @default twice `cpu`
   */
  readonly memorySize?: number | undefined;
  /** @default 20 GiB */
  readonly ephemeralStorageSize?: Size | undefined;
  /** @default CpuArchitecture.X86_64 */
  readonly architecture?: CpuArchitecture | undefined;
  /**
   * Jobs at once on each worker.
   * @default one for each processor
   */
  readonly slots?: number | undefined;
  /** @default 0 */
  readonly minWorkers?: number | undefined;
  /**
   * With `spot`, the Spot workers and the steady ones may each be this many.
   * @default 10
   */
  readonly maxWorkers?: number | undefined;
  /**
   * Runs the workers on Fargate Spot. Jobs with `spot: false` get steady workers, which also scale from zero.
   * @default false
   */
  readonly spot?: boolean | undefined;
  readonly efs?: EfsMount | undefined;
  /** A line of shell that must succeed before a worker takes any work. */
  readonly start?: string | undefined;
  /** Seen by every job. Secrets belong in Secrets Manager. */
  readonly environment?: Record<string, string> | undefined;
}

/** The props of `Millrace.addPool`. */
export interface PoolProps {
  /** @default no workers but those that you start on your own hosts */
  readonly fargate?: FargateProps | undefined;
}

/** The most tasks that ECS runs for one service. */
const MOST_WORKERS = 5000;

/** Checks the props, and fills in the defaults. */
export function fargateSettings(scope: Construct, props: FargateProps) {
  const { cpu = 1024, minWorkers: min = 0, maxWorkers: max = 10, architecture = CpuArchitecture.X86_64 } = props;
  const { memorySize = 2 * cpu, slots = Math.ceil(cpu / 1024), efs, environment = {} } = props;
  const bad = (prop: string, value: unknown, remedy: string): Error => badProp(scope, `fargate.${prop}`, value, remedy);
  const checkCount = (prop: string, value: number, least: number, most: number): void => {
    if (!Number.isInteger(value) || value < least || value > most)
      throw bad(prop, value, `Give a whole number from ${least} to ${most}.`);
  };
  if (typeof props.image?.bind !== 'function')
    throw bad('image', props.image, "Give a ContainerImage, such as ContainerImage.fromAsset('./worker').");
  if (!props.vpc) throw bad('vpc', props.vpc, 'Give the VPC in which the workers run.');
  checkCount('slots', slots, 1, POOL_LIMITS.slots);
  checkCount('maxWorkers', max, 1, MOST_WORKERS);
  checkCount('minWorkers', min, 0, max);
  if (efs && !Token.isUnresolved(efs.path) && !/^\/./.test(efs.path))
    throw bad('efs.path', efs.path, 'Give an absolute path, such as /mnt/shared.');
  const own = Object.keys(environment).find((name) => name.startsWith('MILLRACE_'));
  if (own) throw bad('environment', own, 'Millrace sets the MILLRACE_ variables itself; pick another name.');
  return { ...props, cpu, memorySize, slots, min, max, architecture };
}
