import {
  DescribeExecutionCommand,
  SendTaskSuccessCommand,
  type SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import type { Definition } from '../../compiler/language.js';
import type { Question } from '../../model/events.js';
import { type Clock, sleep } from '../clock.js';
import type { Machines, StartRequest } from '../machines.js';
import { CLIENT_OPTIONS, once } from './clients.js';
import { isNamed, unless } from './errors.js';
import type { MachineRegistry } from './machine-registry.js';

const START_TRIES = 4;

const connectToLambda = once(async () => {
  const { InvokeCommand, LambdaClient } = await import('@aws-sdk/client-lambda');
  // A cold runner has to fetch and load the project before it answers.
  const requestHandler = { ...CLIENT_OPTIONS.requestHandler, socketTimeout: 25_000 };
  const client = new LambdaClient({ ...CLIENT_OPTIONS, requestHandler });
  return (FunctionName: string, Payload: string) => client.send(new InvokeCommand({ FunctionName, Payload }));
});

export class StepFunctions implements Machines {
  readonly target: Machines['target'];

  /** `runner` is the ARN of the function that runs projects registered through the API. */
  constructor(
    private readonly client: SFNClient,
    readonly registry: MachineRegistry,
    private readonly clock: Clock,
    runner: string,
  ) {
    this.target = { runner, partition: runner.split(':')[1] as string };
  }

  publish(project: string, flow: string, definition: Definition): Promise<string> {
    return this.registry.publish(project, flow, definition);
  }

  async start({ machine, name, input }: StartRequest): Promise<void> {
    const command = new StartExecutionCommand({ stateMachineArn: machine, name, input: JSON.stringify(input) });
    for (let tries = 1; ; tries++) {
      try {
        await unless(['ExecutionAlreadyExists'], this.client.send(command));
        return;
      } catch (error) {
        // A machine that was created a moment ago may not be seen yet.
        if (!isNamed(error, 'StateMachineDoesNotExist') || tries === START_TRIES) throw error;
        await sleep(this.clock, 500 * tries);
      }
    }
  }

  async isRunning(execution: string): Promise<boolean> {
    try {
      return (await this.statusOf(execution)) === 'RUNNING';
    } catch (error) {
      // With very many live runs the sweep outruns the quota of this call. The next sweep asks again.
      if (isNamed(error, 'ThrottlingException')) return true;
      throw error;
    }
  }

  async wasStopped(execution: string): Promise<boolean> {
    return (await this.statusOf(execution)) === 'ABORTED';
  }

  async release(taskToken: string): Promise<boolean> {
    const command = new SendTaskSuccessCommand({ taskToken, output: '{}' });
    return (
      (await unless(['TaskTimedOut', 'TaskDoesNotExist', 'InvalidToken'], this.client.send(command))) !== undefined
    );
  }

  async askRunner(runner: string, event: Question): Promise<unknown> {
    const { FunctionError, Payload } = await (await connectToLambda())(runner, JSON.stringify(event));
    const answer = JSON.parse(Payload?.transformToString() ?? 'null');
    if (FunctionError) throw new Error(`The runner ${runner} failed: ${answer?.errorType}: ${answer?.errorMessage}`);
    return answer;
  }

  private async statusOf(executionArn: string): Promise<string | undefined> {
    const command = new DescribeExecutionCommand({ executionArn });
    return (await unless(['ExecutionDoesNotExist'], this.client.send(command)))?.status;
  }
}
