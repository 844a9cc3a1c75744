import pMap from 'p-map';
import { draftRun } from '../control/launch.js';
import { firesAfter, type Plan, type PlannedFire, type Position, positionAt } from '../model/cron/calendar.js';
import { readTime } from '../model/cron/timing.js';
import { conflict, invalid } from '../model/errors.js';
import { runIdOf } from '../model/ids.js';
import type { RunRecord } from '../model/records.js';
import { SCHEDULE_LIMITS } from '../model/schedule-limits.js';
import type { ScheduleOptions } from '../model/schedule-spec.js';
import type { ScheduleRef } from '../ports/alarms.js';
import { ABSENT, type Store, type Write } from '../ports/store.js';
import type { Services } from '../runtime/services.js';
import { type BackfillRecord, type BackfillScope, getBackfill, putBackfill } from '../store/backfills.js';
import { getCalendar } from '../store/calendars.js';
import { putFire } from '../store/fires.js';
import { getRun, runKey } from '../store/runs.js';
import { getSchedule, refOf } from '../store/schedules.js';
import { type Choice, choose } from './backfill-choice.js';
import { claimFire, fireRecord, type Launched, requestFor } from './draft.js';
import { hasNoTime, planOf } from './plan.js';

/* A backfill is a position in a range of a schedule's fires. It moves in one transaction with each run that it launches. */

const FIRES_AT_ONCE = 16;

export interface BackfillRequest extends ScheduleRef {
  from: string;
  to: string;
  include?: BackfillScope | undefined;
  concurrency?: number | undefined;
}

function planFor(store: Store, options: ScheduleOptions): Promise<Plan> {
  return planOf(store, hasNoTime(options) ? { ...options, every: '1d', start: options.start?.slice(0, 10) } : options);
}

function* firesUpTo(plan: Plan, from: Position, to: number): Generator<PlannedFire> {
  for (const fire of firesAfter(plan, from)) {
    if (fire.at > to) return;
    if (!fire.holiday) yield fire;
  }
}

async function prepare(services: Services, request: BackfillRequest, by: string) {
  const { store, clock } = services;
  const { calendar, ...others } = (await getSchedule(store, request)).data.options;
  const options = { ...others, calendar: typeof calendar === 'string' ? await getCalendar(store, calendar) : calendar };
  const plan = await planFor(store, options);
  const now = clock.now();
  const from = readTime('from', request.from, plan.timing.zone);
  const asked = readTime('to', request.to, plan.timing.zone, 'end');
  if (asked < from) throw invalid('The range ends before it begins.', 'to');
  if (from > now) throw invalid('The range begins in the future. A backfill is for times that have passed.', 'from');
  const to = Math.min(asked, now);
  const position = positionAt(plan, from - 1);
  const times: number[] = [];
  for (const { at } of firesUpTo(plan, position, to)) {
    if (times.push(at) > SCHEDULE_LIMITS.backfillFires)
      throw invalid(`The range holds more than ${SCHEDULE_LIMITS.backfillFires} fires, which is the limit.`, 'to');
  }
  const backfill: BackfillRecord = {
    kind: 'backfill',
    ...refOf(request),
    id: runIdOf(request.project, services.newId()),
    options,
    from,
    to,
    include: request.include ?? 'missing',
    concurrency: request.concurrency ?? 1,
    position,
    running: [],
    counts: { total: times.length, launched: 0, succeeded: 0, failed: 0, skipped: 0 },
    startedAt: now,
    startedBy: by,
  };
  if (times[0] !== undefined) await draftRun(services, requestFor(backfill, times[0]));
  return { backfill, plan, times };
}

/** What a backfill would do with the first `limit` fires of its range. It writes nothing. */
export async function previewBackfill(
  services: Services,
  request: BackfillRequest,
  limit: number,
): Promise<{ total: number; choices: Choice[] }> {
  const { backfill, plan, times } = await prepare(services, request, '');
  const chooseAt = (at: number): Promise<Choice> => choose(services, backfill, plan, at);
  return { total: times.length, choices: await pMap(times.slice(0, limit), chooseAt, { concurrency: FIRES_AT_ONCE }) };
}

export async function startBackfill(services: Services, request: BackfillRequest, by: string): Promise<BackfillRecord> {
  const { backfill } = await prepare(services, request, by);
  await services.store.write([putBackfill(backfill, ABSENT)]);
  return backfill;
}

/** The backfill with its ended runs counted. */
async function reaped(store: Store, backfill: BackfillRecord): Promise<BackfillRecord> {
  const runs = await store.getMany<RunRecord>(backfill.running.map(runKey));
  const ended = runs.flatMap((run) => run?.data.ended?.status ?? []);
  if (ended.length === 0) return backfill;
  const succeeded = ended.filter((status) => status === 'SUCCEEDED').length;
  const { counts } = backfill;
  return {
    ...backfill,
    running: backfill.running.filter((_, at) => !runs[at]?.data.ended),
    counts: { ...counts, succeeded: counts.succeeded + succeeded, failed: counts.failed + ended.length - succeeded },
  };
}

function counted(backfill: BackfillRecord, position: Position, result?: Launched): BackfillRecord {
  const { counts, running, refusal } = backfill;
  if (result?.outcome === 'run')
    return {
      ...backfill,
      position,
      running: [...running, result.run as string],
      counts: { ...counts, launched: counts.launched + 1 },
    };
  if (result?.outcome === 'missed')
    return {
      ...backfill,
      position,
      refusal: refusal ?? result.reason,
      counts: { ...counts, failed: counts.failed + 1 },
    };
  return { ...backfill, position, counts: { ...counts, skipped: counts.skipped + 1 } };
}

/** Where runs end in this very process, the next starts at once and not at the next sweep. */
function advanceWhenEnded(services: Services, id: string, run: string): void {
  if (services.alarms) return;
  const look = async (): Promise<void> => {
    if (!(await getRun(services.store, run)).data.ended) return;
    stop();
    await advanceBackfill(services, id);
  };
  const stop = services.changes.listen(run, () => void look().catch(services.report));
}

/** A long stretch of fires that need nothing must not hold up the sweep that looks at them. */
const SLICE_MS = 10_000;

/** Launches as many runs as the backfill has room for. It is safe to call at any time, from any number of places. */
export async function advanceBackfill(services: Services, id: string): Promise<void> {
  const { store, clock } = services;
  let plan: Plan | undefined;
  for (const until = clock.now() + SLICE_MS; clock.now() < until; ) {
    const { data, version } = await getBackfill(store, id);
    if (data.endedAt !== undefined) return;
    const backfill = await reaped(store, data);
    if (backfill.running.length >= backfill.concurrency) return;
    plan ??= await planFor(store, backfill.options);
    const [fire] = backfill.cancelled ? [] : firesUpTo(plan, backfill.position, backfill.to);
    if (!fire) {
      const last = backfill.running.length === 0 ? { ...backfill, endedAt: clock.now() } : backfill;
      if (last === data || (await store.write([putBackfill(last, version)]))) return;
      continue;
    }
    const { at, action, request, stored, restartOf } = await choose(services, backfill, plan, fire.at);
    if (action === 'skip') {
      await store.write([putBackfill(counted(backfill, fire.past), version)]);
      continue;
    }
    const record = ({ cause: _, ...result }: Launched): Write[] => {
      const progress = putBackfill(counted(backfill, fire.past, result), version);
      if (result.outcome !== 'run' && stored) return [progress];
      const was =
        stored && stored.data.outcome !== 'run'
          ? `It had been ${stored.data.outcome}. ${stored.data.reason}`
          : undefined;
      const made = fireRecord(backfill, at, { reason: was, ...result }, clock.now());
      return [progress, putFire({ ...made, backfill: id, deadline: stored?.data.deadline }, stored?.version)];
    };
    const claim = await claimFire(services, request, record, restartOf);
    if (claim === 'held') return;
    if (claim !== 'raced' && claim.outcome === 'run') advanceWhenEnded(services, id, claim.run as string);
  }
}

/** Launches nothing more. Runs that have begun go on. */
export async function cancelBackfill(services: Services, id: string): Promise<BackfillRecord> {
  const { store } = services;
  for (;;) {
    const { data, version } = await getBackfill(store, id);
    if (data.endedAt !== undefined) throw conflict('BackfillEnded', `Backfill ${id} has already ended.`);
    if (!(await store.write([putBackfill({ ...data, cancelled: true }, version)]))) continue;
    await advanceBackfill(services, id);
    return (await getBackfill(store, id)).data;
  }
}
