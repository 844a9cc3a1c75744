import { invalid } from '../model/errors.js';
import type { CalendarSpec } from '../model/schedule-spec.js';
import { suggest } from '../model/suggest.js';
import { type Key, queryAll, type Store } from '../ports/store.js';

const CALENDARS = '#calendars';

export function calendarKey(name: string): Key {
  return { pk: CALENDARS, sk: name };
}

export async function allCalendars(store: Store): Promise<CalendarSpec[]> {
  return (await queryAll<CalendarSpec>(store, { pk: CALENDARS })).map(({ data }) => data);
}

export async function getCalendar(store: Store, name: string): Promise<CalendarSpec> {
  const item = await store.get<CalendarSpec>(calendarKey(name));
  if (item) return item.data;
  const known = (await allCalendars(store)).map((calendar) => calendar.name);
  throw invalid(`There is no calendar "${name}". ${suggest(name, known)}`, 'calendar');
}
