import { Duration } from 'aws-cdk-lib';
import { Connections, SecurityGroup } from 'aws-cdk-lib/aws-ec2';
import {
  Cluster,
  FargateService,
  FargateTaskDefinition,
  LinuxParameters,
  LogDriver,
  OperatingSystemFamily,
} from 'aws-cdk-lib/aws-ecs';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import type { Fleet } from '../aws/pool-settings.js';
import { type Lane, lanesOf } from '../model/pools.js';
import { acknowledge } from './acknowledge.js';
import type { Deployment } from './deployment.js';
import { addLogGroup } from './functions.js';
import { allow } from './grants.js';
import { type EfsMount, type FargateProps, fargateSettings } from './pool-props.js';

/** The most that Fargate allows between SIGTERM and SIGKILL, and the notice that Spot gives. */
const STOP_TIMEOUT = Duration.seconds(120);

/** What is left of that time lets jobs stop, be handed back and be released. */
const DRAIN = '90s';

/** A pool's workers on Fargate. The sweeper sets their number. */
export class FargateWorkers extends Construct {
  /** What the workers and their jobs may do. */
  readonly role: Role;
  readonly connections: Connections;
  readonly services: { service: FargateService; fleet: Fleet }[];
  private readonly settings: ReturnType<typeof fargateSettings>;
  private readonly cluster: Cluster;
  private readonly logging: LogDriver;

  constructor(
    scope: Construct,
    props: FargateProps,
    pool: string,
    private readonly environment: Record<string, string>,
    { stack, logRetention }: Deployment,
  ) {
    const settings = fargateSettings(scope, props);
    super(scope, 'Fargate');
    this.settings = settings;
    const { vpc, spot = false, efs } = settings;
    this.cluster = new Cluster(this, 'Cluster', { vpc, enableFargateCapacityProviders: spot });
    acknowledge(this.cluster, 'ECS4', 'Container Insights bills by the metric, and workers report their own load.');
    this.logging = LogDriver.awsLogs({ streamPrefix: pool, logGroup: addLogGroup(this, 'Logs', logRetention) });
    this.role = new Role(this, 'Role', { assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com') });
    const tasks = stack.formatArn({ service: 'ecs', resource: 'task', resourceName: `${this.cluster.clusterName}/*` });
    allow(this.role, ['ecs:GetTaskProtection', 'ecs:UpdateTaskProtection'], [tasks]);
    const securityGroups = props.securityGroups ?? [new SecurityGroup(this, 'SecurityGroup', { vpc })];
    this.connections = new Connections({ securityGroups });
    if (efs) this.reach(efs);
    this.services = lanesOf({ name: pool, spot }).map((lane) => this.addService(lane));
  }

  private reach({ fileSystem, accessPoint, readOnly }: EfsMount): void {
    this.connections.allowToDefaultPort(fileSystem);
    const actions = ['ClientMount', ...(readOnly ? [] : ['ClientWrite'])].map((name) => `elasticfilesystem:${name}`);
    const through = accessPoint && { StringEquals: { 'elasticfilesystem:AccessPointArn': accessPoint.accessPointArn } };
    allow(this.role, actions, [fileSystem.fileSystemArn], through);
  }

  private addTask(id: string, { pool, steady }: Lane): FargateTaskDefinition {
    const { image, cpu, memorySize, ephemeralStorageSize, architecture, slots, start, efs } = this.settings;
    const task = new FargateTaskDefinition(this, `${id}Task`, {
      cpu,
      memoryLimitMiB: memorySize,
      ...(ephemeralStorageSize && { ephemeralStorageGiB: ephemeralStorageSize.toGibibytes() }),
      runtimePlatform: { cpuArchitecture: architecture, operatingSystemFamily: OperatingSystemFamily.LINUX },
      taskRole: this.role,
    });
    const flags = [...(steady ? ['--steady'] : []), ...(start ? ['--start', start] : [])];
    const container = task.addContainer('worker', {
      image,
      entryPoint: ['millrace'],
      command: ['worker', '--pool', pool, '--slots', String(slots), '--drain', DRAIN, '--json', ...flags],
      environment: { ...this.settings.environment, ...this.environment, MILLRACE_FARGATE: '1' },
      logging: this.logging,
      stopTimeout: STOP_TIMEOUT,
      // It reaps the processes that jobs leave behind.
      linuxParameters: new LinuxParameters(this, `${id}Linux`, { initProcessEnabled: true }),
    });
    acknowledge(task, 'ECS2', "The environment holds resources' names. Jobs read their secrets from Secrets Manager.");
    acknowledge(task, 'IAM5', 'ecr:GetAuthorizationToken names no resource.');
    if (!efs) return task;
    const { fileSystem, accessPoint, path: containerPath, readOnly = false } = efs;
    task.addVolume({
      name: 'efs',
      efsVolumeConfiguration: {
        fileSystemId: fileSystem.fileSystemId,
        transitEncryption: 'ENABLED',
        authorizationConfig: { iam: 'ENABLED', ...(accessPoint && { accessPointId: accessPoint.accessPointId }) },
      },
    });
    container.addMountPoints({ sourceVolume: 'efs', containerPath, readOnly });
    return task;
  }

  private addService(lane: Lane): { service: FargateService; fleet: Fleet } {
    const { vpc, subnets = {}, spot, slots, min, max, efs } = this.settings;
    const { cluster } = this;
    const id = lane.steady ? 'Steady' : 'Workers';
    const selected = vpc.selectSubnets(subnets);
    // With no `desiredCount`, a deploy leaves the number of tasks as the sweeper has set it.
    const service = new FargateService(this, id, {
      cluster,
      taskDefinition: this.addTask(id, lane),
      vpcSubnets: { subnets: selected.subnets },
      assignPublicIp: selected.hasPublic,
      securityGroups: this.connections.securityGroups,
      minHealthyPercent: 100,
      circuitBreaker: { rollback: true },
      ...(spot && !lane.steady && { capacityProviderStrategies: [{ capacityProvider: 'FARGATE_SPOT', weight: 1 }] }),
    });
    // The cluster holds the capacity providers, and the role the grants without which a worker cannot start.
    service.node.addDependency(cluster, this.role, selected.internetConnectivityEstablished);
    if (efs) service.node.addDependency(efs.fileSystem.mountTargetsAvailable);
    const names = { cluster: cluster.clusterName, service: service.serviceName };
    return { service, fleet: { ...lane, ...names, slots, min: lane.steady ? 0 : min, max } };
  }
}
