import { nameKey } from '../model/ids.js';
import type { RunRecord } from '../model/records.js';
import type { ScheduleRef } from '../ports/alarms.js';
import { ABSENT, type Item, type Key, type Page, type Query, type Store, type Write } from '../ports/store.js';
import { dueKey, ordinal } from './keys.js';
import type { RemovedRun } from './retention.js';
import { getInstance, recallRun } from './runs.js';
import { scheduleId } from './schedules.js';

export const FIRE_OUTCOMES = ['run', 'skipped', 'missed', 'moved', 'waiting'] as const;

export interface FireResult {
  outcome: (typeof FIRE_OUTCOMES)[number];
  reason?: string | undefined;
  /** The run that does this fire's work, which for a skipped fire is one that was there before. */
  run?: string | undefined;
}

/** What became of one scheduled time. Its key is the schedule and that time, so there can be only one. */
export interface FireRecord extends ScheduleRef, FireResult {
  kind: 'fire';
  at: number;
  recordedAt: number;
  /** Set on the one record that stands for many fires of a very long outage, from `at` to `through`. */
  span?: { count: number; through: number } | undefined;
  backfill?: string | undefined;
  deadline?: { at: number; met?: boolean | undefined } | undefined;
}

function firesOf({ project, flow, name }: ScheduleRef): string {
  return `${project}/fires/${nameKey(flow)}/${nameKey(name)}`;
}

function fireKey(ref: ScheduleRef, at: number): Key {
  return { pk: firesOf(ref), sk: ordinal(at, 15) };
}

/** A fire is in the `due` index until its deadline has been judged. */
export function putFire(fire: FireRecord, expect = ABSENT): Write {
  const { deadline } = fire;
  const pending = deadline && deadline.met === undefined;
  const indexes = pending ? { due: dueKey(deadline.at, 'fire', `${scheduleId(fire)}/${fire.at}`) } : undefined;
  return { put: fireKey(fire, fire.at), data: fire, indexes, expect };
}

export function readFires(store: Store, ref: ScheduleRef, times: number[]): Promise<(Item<FireRecord> | undefined)[]> {
  return store.getMany(times.map((at) => fireKey(ref, at)));
}

export function firesBetween(ref: ScheduleRef, from: number, below: number): Query {
  return { pk: firesOf(ref), from: ordinal(from, 15), below: ordinal(below, 15) };
}

/** Newest first. */
export async function listFires(
  store: Store,
  ref: ScheduleRef,
  page: Pick<Query, 'limit' | 'cursor'>,
): Promise<Page<FireRecord>> {
  const { items, cursor } = await store.query<FireRecord>({ pk: firesOf(ref), descending: true, ...page });
  return { items: items.map(({ data }) => data), cursor };
}

/** The latest run of a run's instance: a restart does its fire's work. */
export async function latestRun(store: Store, id: string): Promise<RunRecord | RemovedRun> {
  const run = await recallRun(store, id);
  if ('removed' in run) return run;
  return recallRun(store, (await getInstance(store, run))?.data.latestRun ?? id);
}
