import * as z from 'zod';
import { conflict } from '../../model/errors.js';
import { checkCalendar } from '../../model/schedule-check.js';
import { calendarSpec } from '../../model/schedule-spec.js';
import { allCalendars, calendarKey, getCalendar } from '../../store/calendars.js';
import { allSchedules } from '../../store/schedules.js';
import { operation, pageOf } from '../operation.js';

export const listCalendars = operation({
  summary: 'The saved business calendars',
  method: 'get',
  path: '/calendars',
  role: 'viewer',
  input: z.strictObject({}),
  output: pageOf(calendarSpec),
  handle: async ({ store }) => ({ items: await allCalendars(store), cursor: null }),
});

export const saveCalendar = operation({
  summary: 'Create or replace a business calendar, which the schedules of any project may name',
  method: 'put',
  path: '/calendars',
  role: 'operator',
  input: calendarSpec,
  output: calendarSpec,
  async handle({ store }, calendar) {
    checkCalendar(calendar);
    await store.write([{ put: calendarKey(calendar.name), data: calendar }]);
    return calendar;
  },
});

export const deleteCalendar = operation({
  summary: 'Delete a calendar that no schedule names',
  method: 'delete',
  path: '/calendars',
  role: 'operator',
  input: calendarSpec.pick({ name: true }),
  output: calendarSpec,
  async handle({ store }, { name }) {
    const calendar = await getCalendar(store, name);
    const user = (await allSchedules(store)).find(({ data }) => data.options.calendar === name)?.data;
    if (user)
      throw conflict(
        'CalendarInUse',
        `Schedule "${user.name}" of ${user.project}/${user.flow} uses calendar "${name}".`,
      );
    await store.write([{ delete: calendarKey(name) }]);
    return calendar;
  },
});
