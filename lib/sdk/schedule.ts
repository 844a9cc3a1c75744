import type { Duration } from '../model/duration.js';
import type { Json } from '../model/json.js';
import type { FailureAction } from '../model/status.js';
import type { Job } from './options.js';

/** E-mail addresses, webhook URLs, SNS topic ARNs, or `secret:NAME` for a secret that holds one of them. */
type Recipients = string | readonly string[];

/** Who hears of what. Recipients alone mean `failure`, and so `missed` too. */
export type NotifyOptions =
  | Recipients
  | {
      /** As soon as a job has failed for good, while the run may go on. */
      firstFailure?: Recipients;
      /** The run has ended as FAILED or KILLED. */
      failure?: Recipients;
      success?: Recipients;
      /** A missed fire, deadline or SLA. @default the `failure` list */
      missed?: Recipients;
    };

/** A time within which a run or one of its jobs must end, and what happens if it does not. */
export interface Sla {
  /** @default the whole run */
  job?: Job | string;
  /** From the start of the run, or of each attempt of the job. */
  within: Duration;
  /** @default 'finish' */
  must?: 'finish' | 'succeed';
  /** @default true */
  alert?: boolean;
  kill?: boolean;
  /** @default notify's `missed` list */
  to?: Recipients;
}

/** The days on which a schedule may fire. */
export interface BusinessCalendar {
  name: string;
  /** @default Monday to Friday */
  workingDays?: readonly ('mon' | 'tue' | 'wed' | 'thu' | 'fri' | 'sat' | 'sun')[];
  /** Dates such as `'2027-01-01'`. */
  holidays?: readonly string[];
  /** Dates that are worked although their weekday is not. */
  extraDays?: readonly string[];
}

/** A flow of this project, or its name, or a flow of another project. */
type Upstream = string | { readonly name: string } | { project: string; flow: string };

/** When a schedule fires, and how it launches its runs. */
export interface ScheduleOptions<Params = Record<string, string>> {
  /** Quartz's six or seven fields, or Unix's five. */
  cron?: string;
  /** A duration, or a number of days, weeks, months or years, which keeps the time of day. It counts from `start`. */
  every?: Duration;
  /** One time. Text without an offset is in the schedule's zone. */
  at?: string | Date;
  /** Flows that must have succeeded for the same scheduled date. With no time given, that alone starts the flow. */
  after?: Upstream | readonly Upstream[];
  /** An IANA zone. @default 'UTC' */
  timezone?: string;
  start?: string | Date;
  /** A date alone includes that day. */
  end?: string | Date;
  /** Text may hold the scheduled time, as in `{scheduled-1d:yyyy-MM-dd}`. */
  params?: { [Name in keyof Params]?: Json };
  failureAction?: FailureAction;
  disabled?: readonly (Job | string)[];
  /** What a fire does while another run of the flow is unfinished. @default 'skip', or 'queue' with `after` */
  overlap?: 'skip' | 'allow' | 'queue' | 'replace' | 'pipeline';
  /** @default 1 */
  pipelineLevel?: 1 | 2 | 3;
  /** Which of the fires that fell in an outage still run. @default 'latest' */
  catchUp?: 'none' | 'latest' | 'all';
  /** A calendar, or the name of one that is saved with `millrace calendar set`. */
  calendar?: string | BusinessCalendar;
  /** Whether a fire on a day off is skipped, or moves to the next working day. @default 'skip' */
  onHoliday?: 'skip' | 'next';
  /** Alerts unless the run has succeeded by this time of day (`'06:00'`), or this long after its scheduled time. */
  deadline?: Duration;
  /** Each list replaces the flow's. */
  notify?: NotifyOptions;
  /** In addition to the flow's. */
  sla?: Sla | readonly Sla[];
}
