import { inspect } from 'node:util';
import { type Duration, type RemovalPolicy, type Size, Token } from 'aws-cdk-lib';
import type { ILayerVersion } from 'aws-cdk-lib/aws-lambda';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import { KEEP_HINT, parseKeep } from '../model/keep.js';

/** The function in which a project's jobs run. */
export interface RunnerProps {
  /**
   * In MB. Lambda gives one whole processor at 1,769.
   * @default 1024
   */
  readonly memorySize?: number | undefined;
  /**
   * No attempt of a job can take longer, unless the job has a pool.
   * @default 15 minutes
   */
  readonly timeout?: Duration | undefined;
  /**
   * Holds unpacked projects and the job's workspace.
   * @default 2 GiB
   */
  readonly ephemeralStorageSize?: Size | undefined;
  /** Seen by every job. Secrets belong in Secrets Manager. */
  readonly environment?: Record<string, string> | undefined;
  /** Programs for command jobs, built for arm64. */
  readonly layers?: ILayerVersion[] | undefined;
}

/** The props of the `Millrace` construct. */
export interface MillraceProps {
  /**
   * Starts the names of the deployment's state machines, functions and secrets: up to 24 letters and digits.
   * @default made from the stack's name and the construct's path
   */
  readonly name?: string | undefined;
  /** The runner that all projects registered through the API share. */
  readonly runner?: RunnerProps | undefined;
  /**
   * What becomes of the tables and the bucket when the stack is deleted.
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy | undefined;
  /**
   * For the functions' own logs. Jobs' logs are kept with their runs.
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: RetentionDays | undefined;
  /**
   * How long ended runs are kept, with their logs and files: such as `'90d'`, or `'forever'`.
   * @default '400d'
   */
  readonly keep?: string | undefined;
  /**
   * Where the alarms go.
   * @default a new topic
   */
  readonly alarmTopic?: ITopic | undefined;
  /** Is subscribed to the alarms' topic. */
  readonly alarmEmail?: string | undefined;
  /**
   * Adds a CloudWatch dashboard, which AWS bills by the month.
   * @default false
   */
  readonly dashboard?: boolean | undefined;
  /**
   * The sender of notifications, verified in SES.
   * @default no mail can be sent
   */
  readonly mailFrom?: string | undefined;
  /**
   * The topics that flows may notify.
   * @default every topic of this account and region
   */
  readonly notificationTopics?: ITopic[] | undefined;
  /**
   * Where users reach the console, if you put a domain of your own before it. Links in notifications start with it.
   * @default the HTTP API's own address
   */
  readonly url?: string | undefined;
}

/** The props of `Millrace.addProject`. */
export interface ProjectProps extends RunnerProps {
  /** A `.ts` or `.js` entry file, a folder with `flows.ts` or Azkaban files, or a zip. */
  readonly entry: string;
  /** @default the name of the file or folder */
  readonly name?: string | undefined;
}

export function badProp(scope: Construct, prop: string, value: unknown, remedy: string): Error {
  return new Error(`${scope.node.path}: ${prop} is ${inspect(value, { depth: 0 })}. ${remedy}`);
}

function isKnown<T>(value: T | undefined): value is T {
  return value !== undefined && !Token.isUnresolved(value);
}

const SHORTEST_TIMEOUT_SECONDS = 30;

/** `prefix` leads to the props from those that the user wrote, as in `runner.`. */
export function checkRunnerProps(scope: Construct, props: RunnerProps, prefix = ''): void {
  const { memorySize, timeout, ephemeralStorageSize: storage, environment = {} } = props;
  const bad = (prop: string, value: unknown, remedy: string): Error => badProp(scope, prefix + prop, value, remedy);
  if (isKnown(memorySize) && !(Number.isInteger(memorySize) && memorySize >= 256 && memorySize <= 10_240))
    throw bad('memorySize', memorySize, 'Give a whole number of MB from 256 to 10240.');
  if (timeout !== undefined && typeof timeout.toSeconds !== 'function')
    throw bad('timeout', timeout, 'Give a Duration, such as Duration.minutes(5).');
  const seconds = timeout?.isUnresolved() ? undefined : timeout?.toSeconds({ integral: false });
  if (seconds !== undefined && (seconds < SHORTEST_TIMEOUT_SECONDS || seconds > 900))
    throw bad('timeout', timeout?.toHumanString(), 'Give 30 seconds to 15 minutes. A longer job needs a pool.');
  if (storage !== undefined && typeof storage.toMebibytes !== 'function')
    throw bad('ephemeralStorageSize', storage, 'Give a Size, such as Size.gibibytes(4).');
  const mebibytes = storage?.isUnresolved() ? undefined : storage?.toMebibytes();
  if (mebibytes !== undefined && (mebibytes < 512 || mebibytes > 10_240))
    throw bad('ephemeralStorageSize', `${mebibytes} MiB`, 'Give 512 MiB to 10 GiB.');
  const own = Object.keys(environment).find((name) => name.startsWith('MILLRACE_'));
  if (own) throw bad('a name in environment', own, 'Millrace sets the MILLRACE_ variables itself; pick another name.');
}

export function checkMillraceProps(scope: Construct, props: MillraceProps): void {
  const { name, logRetention, url, runner = {} } = props;
  if (name !== undefined && !/^[A-Za-z][A-Za-z0-9]{0,23}$/.test(name))
    throw badProp(scope, 'name', name, 'Give a letter, then up to 23 letters or digits.');
  if (isKnown(logRetention) && !Object.values(RetentionDays).includes(logRetention))
    throw badProp(scope, 'logRetention', logRetention, 'Give one of RetentionDays, such as RetentionDays.ONE_WEEK.');
  if (isKnown(props.keep) && parseKeep(props.keep) === undefined) throw badProp(scope, 'keep', props.keep, KEEP_HINT);
  for (const prop of ['alarmEmail', 'mailFrom'] as const) {
    const address = props[prop];
    if (isKnown(address) && !/^[^\s@<>,]+@[^\s@<>,]+$/.test(address))
      throw badProp(scope, prop, address, 'Give one bare address, such as batch@example.com.');
  }
  if (isKnown(url) && !/^https:\/\/[^/?#\s]+\/?$/.test(url))
    throw badProp(scope, 'url', url, 'Give an address with no path, such as https://batch.example.com.');
  checkRunnerProps(scope, runner, 'runner.');
}
