import { SchedulerClient } from '@aws-sdk/client-scheduler';
import { CLIENT_OPTIONS } from '../ports/aws/clients.js';
import { presignedLinks } from '../ports/aws/s3-links.js';
import { SchedulerAlarms } from '../ports/aws/scheduler-alarms.js';
import { type AwsEngine, openAws } from './engine.js';
import { faultReporter } from './report.js';
import { readControlSettings, readSettings } from './settings.js';

/** The engine of a function that steers runs. It never loads users' code. */
export async function openControl(): Promise<AwsEngine> {
  const settings = readSettings();
  const alarms = new SchedulerAlarms(new SchedulerClient(CLIENT_OPTIONS), readControlSettings());
  return openAws(settings, {
    report: faultReporter(settings.name),
    links: await presignedLinks(settings.bucket),
    adapt: (ports) => ({ ...ports, alarms }),
  });
}
