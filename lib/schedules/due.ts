import { deliverNotice } from '../notify/deliver.js';
import { tellOfEnd, tellOfFirstFailure } from '../notify/runs.js';
import { judgeSlasAfterEnd } from '../notify/sla.js';
import type { Item } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import type { BackfillRecord } from '../store/backfills.js';
import type { Errand } from '../store/errands.js';
import type { FireRecord } from '../store/fires.js';
import type { Notice } from '../store/notices.js';
import type { ScheduleRecord } from '../store/schedules.js';
import { setAlarm } from './alarms.js';
import { advanceBackfill } from './backfill.js';
import { judgeDeadline } from './deadline.js';
import { applyDeclared } from './declared.js';
import { startDependents } from './dependents.js';
import { fireSchedule } from './fire.js';

/** What schedules and notifications put in the `due` index. */
export type ScheduleDue = ScheduleRecord | FireRecord | BackfillRecord | Notice | Errand;

export const SCHEDULE_HANDLERS: {
  [Kind in ScheduleDue['kind']]: (
    services: Services,
    item: Item<Extract<ScheduleDue, { kind: Kind }>>,
  ) => Promise<unknown>;
} = {
  schedule: (services, { data }) => fireSchedule(services, data),
  fire: judgeDeadline,
  backfill: (services, { data }) => advanceBackfill(services, data.id),
  notice: deliverNotice,
  firstFailure: tellOfFirstFailure,
  ended: tellOfEnd,
  sla: judgeSlasAfterEnd,
  succeeded: startDependents,
  declare: (services, { data }) => applyDeclared(services, data),
  alarm: (services, { data }) => setAlarm(services, data),
};
