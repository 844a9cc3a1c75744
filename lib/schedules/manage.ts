import { draftRun } from '../control/launch.js';
import { nextDue, upcoming } from '../model/cron/calendar.js';
import { timingOf } from '../model/cron/timing.js';
import { conflict, invalid } from '../model/errors.js';
import { recipientSecrets } from '../model/recipients.js';
import { checkSchedule, noFutureTime } from '../model/schedule-check.js';
import { SCHEDULE_LIMITS } from '../model/schedule-limits.js';
import type { ScheduleOptions } from '../model/schedule-spec.js';
import type { ScheduleRef } from '../ports/alarms.js';
import { ABSENT, type Item } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { flowOf, getProject } from '../store/projects.js';
import {
  fileAsDependent,
  findSchedule,
  getSchedule,
  listSchedules,
  putSchedule,
  refOf,
  type ScheduleRecord,
  upstreamOf,
} from '../store/schedules.js';
import { writeWithAlarm } from './alarms.js';
import { requestFor } from './draft.js';
import { fireSchedule } from './fire.js';
import { hasNoTime, planOf } from './plan.js';

function timesOf({ cron, every, at, timezone, start, end, deadline }: ScheduleOptions): string {
  return JSON.stringify([cron, every, at, timezone, start, end, hasNoTime({ cron, every, at }) && Boolean(deadline)]);
}

/** Why a change ends the fires that are due and have not begun, if it does. */
function closingReason(before: ScheduleRecord, after: ScheduleRecord | undefined): string | undefined {
  const what = !after
    ? 'was deleted'
    : after.paused
      ? 'was paused'
      : timesOf(before.options) !== timesOf(after.options) && 'got other times';
  return what ? `It had not begun when the schedule ${what}.` : undefined;
}

/** A schedule that is new, has other times or wakes from a pause starts from now: the time before is not caught up. */
function positioned(before: ScheduleRecord | undefined, after: ScheduleRecord, now: number): ScheduleRecord {
  const { through, moved } = after.position;
  const goesOn = before && !before.paused && timesOf(before.options) === timesOf(after.options);
  const position = goesOn
    ? after.position
    : { through: Math.max(through, now), moved: moved?.filter((at) => at > now) };
  return { ...after, position, nextAt: after.paused ? undefined : nextDue(timingOf(after.options), position) };
}

/** The one way in which a schedule changes. `change` returns undefined to delete it, or its argument to leave it. */
export async function changeSchedule<After extends ScheduleRecord | undefined>(
  services: Services,
  ref: ScheduleRef,
  change: (before: ScheduleRecord | undefined) => After | Promise<After>,
): Promise<After> {
  const { store, clock } = services;
  for (;;) {
    const item: Item<ScheduleRecord> | undefined = await findSchedule(store, ref);
    const before = item?.data;
    const changed = await change(before);
    if (changed === before) return changed;
    const now = clock.now();
    const closing = before?.nextAt !== undefined && before.nextAt <= now && closingReason(before, changed);
    if (closing) {
      await fireSchedule(services, ref, closing);
      continue;
    }
    const after = changed && positioned(before, changed, now);
    const writes = fileAsDependent(ref, upstreamOf(before), upstreamOf(after));
    if (after) writes.push(putSchedule(after, item?.version ?? ABSENT));
    else if (item) writes.push({ delete: { pk: item.pk, sk: item.sk }, expect: item.version });
    if (await writeWithAlarm(services, ref, writes)) return after as After;
  }
}

/** A record with new options. All else, such as a pause, stays. */
export function withOptions(
  before: ScheduleRecord | undefined,
  saved: ScheduleRef & Pick<ScheduleRecord, 'options' | 'savedAt' | 'savedBy'>,
): ScheduleRecord {
  const { savedAt } = saved;
  return { kind: 'schedule', position: { through: savedAt }, createdAt: savedAt, ...before, ...saved };
}

/** Refuses options that name an unknown calendar or leave no time in the future. Returns the next fire, if it has one. */
export async function checkFuture({ store, clock }: Services, options: ScheduleOptions): Promise<number | undefined> {
  const plan = await planOf(store, options);
  const from = { through: clock.now() };
  const [next] = upcoming(plan, from, 1);
  if (next !== undefined || (hasNoTime(options) && plan.timing.end > from.through)) return next;
  if (nextDue(plan.timing, from) !== undefined) throw noFutureTime(options, 'calendar');
  throw noFutureTime(options, options.end !== undefined ? 'end' : undefined);
}

async function checkAgainstFlow(services: Services, ref: ScheduleRef, options: ScheduleOptions): Promise<void> {
  const { store, flows, clock } = services;
  const project = await getProject(store, ref.project);
  const graph = await flows.get({ project: project.name, spec: flowOf(project, ref.flow).spec });
  checkSchedule(graph.spec, options, clock.now());
  for (const { project: name = ref.project, flow } of options.after ?? []) {
    if (name === ref.project && flow === ref.flow) throw invalid('A flow cannot wait for itself.', 'after');
    flowOf(await getProject(store, name), flow);
  }
  const next = await checkFuture(services, options);
  await draftRun(services, requestFor({ ...ref, options }, next ?? clock.now()), project);
}

async function checkRoom({ store }: Services, { project, flow }: ScheduleRef): Promise<void> {
  const limit = SCHEDULE_LIMITS.schedulesPerFlow;
  if ((await listSchedules(store, { project, flow, limit })).items.length >= limit)
    throw invalid(`Flow "${flow}" has ${limit} schedules, which is the limit.`, 'name');
}

/** Creates a schedule, or replaces its options: with those given, or with what a function makes of the old ones. */
export function saveSchedule(
  services: Services,
  ref: ScheduleRef,
  given: ScheduleOptions | ((before: ScheduleOptions) => ScheduleOptions),
  by: string,
): Promise<ScheduleRecord> {
  return changeSchedule(services, ref, async (before) => {
    const options =
      typeof given === 'function' ? given((before ?? (await getSchedule(services.store, ref)).data).options) : given;
    await checkAgainstFlow(services, ref, options);
    if (!before) await checkRoom(services, ref);
    await services.secrets.declare?.(recipientSecrets([options.notify, options.sla]));
    return withOptions(before, { ...refOf(ref), options, savedAt: services.clock.now(), savedBy: by });
  });
}

function setPaused(services: Services, ref: ScheduleRef, paused: ScheduleRecord['paused']): Promise<ScheduleRecord> {
  return changeSchedule(services, ref, async (found) => {
    const before = found ?? (await getSchedule(services.store, ref)).data;
    return Boolean(before.paused) === Boolean(paused) ? before : { ...before, paused };
  });
}

export function pauseSchedule(services: Services, ref: ScheduleRef, by: string): Promise<ScheduleRecord> {
  return setPaused(services, ref, { by, at: services.clock.now() });
}

export function resumeSchedule(services: Services, ref: ScheduleRef): Promise<ScheduleRecord> {
  return setPaused(services, ref, undefined);
}

/** Returns the schedule as it was. Its fires' records stay. */
export async function deleteSchedule(services: Services, ref: ScheduleRef): Promise<ScheduleRecord> {
  const { data: schedule } = await getSchedule(services.store, ref);
  if (schedule.declared)
    throw conflict(
      'DeclaredInCode',
      `Schedule "${ref.name}" is declared in the project's code. Pause it, or remove it there and deploy.`,
    );
  await changeSchedule(services, ref, () => undefined);
  return schedule;
}
