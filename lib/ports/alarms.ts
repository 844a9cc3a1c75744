import type { AlarmTime } from '../model/cron/eventbridge.js';

export interface ScheduleRef {
  project: string;
  flow: string;
  name: string;
}

/** When it rings, the adapter's launcher calls `fireSchedule(services, schedule)`. */
export interface Alarm extends AlarmTime {
  /** At most 64 of `0-9a-zA-Z-_`, and the same for a schedule's whole life. */
  id: string;
  schedule: ScheduleRef;
}

/** An alarm clock that only says "look now". It may ring twice, late or never: the sweep fires what it leaves. */
export interface Alarms {
  /** Creates the alarm or replaces it. */
  set(alarm: Alarm): Promise<void>;
  /** It is no fault if there is none. */
  remove(id: string): Promise<void>;
}
