import {
  CreateScheduleCommand,
  type CreateScheduleInput,
  DeleteScheduleCommand,
  GetScheduleCommand,
  type SchedulerClient,
  UpdateScheduleCommand,
} from '@aws-sdk/client-scheduler';
import type { Alarm, Alarms } from '../alarms.js';
import { unless } from './errors.js';
import { declaredScheduleName, FIRE_RETRIES } from './names.js';

export interface AlarmSettings {
  scheduleGroup: string;
  /** The role with which EventBridge Scheduler posts to the two queues. */
  schedulerRole: string;
  fireQueue: string;
  deadLetterQueue: string;
}

/** Each alarm is an EventBridge schedule that posts its schedule's name to the launcher's queue. */
export class SchedulerAlarms implements Alarms {
  constructor(
    private readonly client: SchedulerClient,
    private readonly settings: AlarmSettings,
  ) {}

  async set(alarm: Alarm): Promise<void> {
    if (await this.isDeclared(alarm)) return this.remove(alarm.id);
    const { scheduleGroup, schedulerRole, fireQueue, deadLetterQueue } = this.settings;
    // An update replaces every field, so both calls send them all.
    const request: CreateScheduleInput = {
      GroupName: scheduleGroup,
      Name: alarm.id,
      ScheduleExpression: alarm.expression,
      ScheduleExpressionTimezone: alarm.timezone,
      StartDate: alarm.start === undefined ? undefined : new Date(alarm.start),
      State: 'ENABLED',
      FlexibleTimeWindow: { Mode: 'OFF' },
      ActionAfterCompletion: 'DELETE',
      Target: {
        Arn: fireQueue,
        RoleArn: schedulerRole,
        Input: JSON.stringify({ schedule: alarm.schedule }),
        DeadLetterConfig: { Arn: deadLetterQueue },
        RetryPolicy: { MaximumRetryAttempts: FIRE_RETRIES.attempts, MaximumEventAgeInSeconds: FIRE_RETRIES.seconds },
      },
    };
    if (!(await unless(['ConflictException'], this.client.send(new CreateScheduleCommand(request)))))
      await this.client.send(new UpdateScheduleCommand(request));
  }

  async remove(id: string): Promise<void> {
    const command = new DeleteScheduleCommand({ GroupName: this.settings.scheduleGroup, Name: id });
    await unless(['ResourceNotFoundException'], this.client.send(command));
  }

  /** Whether CloudFormation keeps this very alarm, for a project that was deployed through CDK. */
  private async isDeclared({ schedule, expression, timezone }: Alarm): Promise<boolean> {
    const request = { GroupName: this.settings.scheduleGroup, Name: declaredScheduleName(schedule) };
    const found = await unless(['ResourceNotFoundException'], this.client.send(new GetScheduleCommand(request)));
    return found?.ScheduleExpression === expression && found.ScheduleExpressionTimezone === timezone;
  }
}
