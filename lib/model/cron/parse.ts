import { invalid, type Refusal } from '../errors.js';

/** Which days of a month match. Weekdays count from 0, which is Sunday. */
export type DayRule =
  | { kind: 'dates'; dates: number[] }
  /** `L`, `L-2`, `LW` and `L-2W`. */
  | { kind: 'fromEnd'; back: number; weekday: boolean }
  /** `15W`. */
  | { kind: 'nearestWeekday'; date: number }
  | { kind: 'weekdays'; weekdays: number[] }
  /** `6#3` and `6L`. */
  | { kind: 'nthWeekday'; weekday: number; nth: number | 'last' }
  /** Unix cron with both day fields. */
  | { kind: 'either' | 'both'; rules: DayRule[] };

/** Each list is sorted. */
export interface Cron {
  dialect: 'quartz' | 'unix';
  /** The fields, with a shorthand such as `@daily` written out. */
  text: string;
  seconds: number[];
  minutes: number[];
  hours: number[];
  days: DayRule;
  months: number[];
  years: number[] | undefined;
}

interface Field {
  name: string;
  min: number;
  max: number;
  /** The names of the values from `min` on. */
  words?: string[];
}

export const LAST_YEAR = 2199;

const WEEKDAY_WORDS = ['SUN', 'MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT'];
const MONTH_WORDS = ['JAN', 'FEB', 'MAR', 'APR', 'MAY', 'JUN', 'JUL', 'AUG', 'SEP', 'OCT', 'NOV', 'DEC'];

const SECONDS: Field = { name: 'second', min: 0, max: 59 };
const MINUTES: Field = { name: 'minute', min: 0, max: 59 };
const HOURS: Field = { name: 'hour', min: 0, max: 23 };
const DATES: Field = { name: 'day-of-month', min: 1, max: 31 };
const MONTHS: Field = { name: 'month', min: 1, max: 12, words: MONTH_WORDS };
const QUARTZ_WEEKDAYS: Field = { name: 'day-of-week', min: 1, max: 7, words: WEEKDAY_WORDS };
const UNIX_WEEKDAYS: Field = { ...QUARTZ_WEEKDAYS, min: 0 };
const YEARS: Field = { name: 'year', min: 1970, max: LAST_YEAR };

const SHORTHANDS = new Map([
  ['@HOURLY', '0 * * * *'],
  ['@DAILY', '0 0 * * *'],
  ['@MIDNIGHT', '0 0 * * *'],
  ['@WEEKLY', '0 0 * * 0'],
  ['@MONTHLY', '0 0 1 * *'],
  ['@YEARLY', '0 0 1 1 *'],
  ['@ANNUALLY', '0 0 1 1 *'],
]);

function badField(field: Field, text: string, why: string): Refusal {
  return invalid(`The ${field.name} field of the cron expression is "${text}": ${why}.`, 'cron');
}

function sorted(values: number[]): number[] {
  return [...new Set(values)].sort((a, b) => a - b);
}

function valueIn(field: Field, text: string, whole: string): number {
  const { min, max, words } = field;
  const value = /^\d+$/.test(text) ? Number(text) : min + (words?.indexOf(text) ?? -1);
  if (value >= min && value <= max) return value;
  throw badField(field, whole, `its values are ${min} to ${max}${words ? `, or ${words[0]} to ${words.at(-1)}` : ''}`);
}

function termValues(field: Field, term: string, whole: string): number[] {
  const [, first, last, by] = /^(?:\*?|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(term) ?? [];
  if (first === undefined && by === undefined && term !== '*')
    throw badField(field, whole, 'write values, ranges and steps, as in 1,5-9,*/2');
  const from = first === undefined ? field.min : valueIn(field, first, whole);
  const to = last !== undefined ? valueIn(field, last, whole) : first === undefined || by ? field.max : from;
  const step = Number(by ?? 1);
  if (step < 1 || step > field.max) throw badField(field, whole, `a step is from 1 to ${field.max}`);
  if (to < from && field === YEARS) throw badField(field, whole, 'a range of years cannot run backwards');
  const cycle = field === UNIX_WEEKDAYS ? 7 : field.max - field.min + 1;
  const values: number[] = [];
  for (let value = from; value <= (to < from ? to + cycle : to); value += step)
    values.push(value > field.max ? value - cycle : value);
  return values;
}

function valuesOf(field: Field, text: string): number[] {
  return sorted(text.split(',').flatMap((term) => termValues(field, term, text)));
}

function dateRule(text: string): DayRule {
  const [fromEnd, back = '0', weekday] = /^L(?:-(\d+))?(W)?$/.exec(text) ?? [];
  if (fromEnd && Number(back) > 30) throw badField(DATES, text, 'L counts back 30 days at most');
  if (fromEnd) return { kind: 'fromEnd', back: Number(back), weekday: weekday !== undefined };
  if (/^\d+W$/.test(text)) return { kind: 'nearestWeekday', date: valueIn(DATES, text.slice(0, -1), text) };
  if (/[\d,][LW]|[LW],/.test(text)) throw badField(DATES, text, 'L and W cannot be part of a list or range');
  return { kind: 'dates', dates: valuesOf(DATES, text) };
}

function weekdayRule(field: Field, text: string): DayRule {
  const fromSunday = (value: number): number => (value - field.min) % 7;
  if (text === 'L') return { kind: 'weekdays', weekdays: [6] };
  const [, day, nth] = /^(\w+)(?:L|#(\d+))$/.exec(text) ?? [];
  if (day !== undefined) {
    if (nth !== undefined && !/^[1-5]$/.test(nth)) throw badField(field, text, 'the number after # is from 1 to 5');
    return { kind: 'nthWeekday', weekday: fromSunday(valueIn(field, day, text)), nth: nth ? Number(nth) : 'last' };
  }
  if (/[L#]/.test(text)) throw badField(field, text, 'L and # cannot be part of a list or range');
  return { kind: 'weekdays', weekdays: sorted(valuesOf(field, text).map(fromSunday)) };
}

function unixDays(date: string, weekday: string): DayRule {
  // Quartz with a field left out would otherwise be read with every field in the wrong place.
  if (date === '?' || weekday === '?')
    throw invalid(
      'The cron expression has five fields, as in Unix, and a ?, as in Quartz. Write * for the ?, or add the seconds in front.',
      'cron',
    );
  if (weekday === '*') return dateRule(date);
  if (date === '*') return weekdayRule(UNIX_WEEKDAYS, weekday);
  const kind = date.startsWith('*') || weekday.startsWith('*') ? 'both' : 'either';
  return { kind, rules: [dateRule(date), weekdayRule(UNIX_WEEKDAYS, weekday)] };
}

function quartzDays(date: string, weekday: string): DayRule {
  if ((date === '?') === (weekday === '?'))
    throw invalid(
      `The day-of-month field of the cron expression is "${date}" and its day-of-week field "${weekday}": exactly one of the two must be ?.`,
      'cron',
    );
  return weekday === '?' ? dateRule(date) : weekdayRule(QUARTZ_WEEKDAYS, weekday);
}

/** Reads Quartz's six or seven fields, or Unix's five. A refusal names the field at fault. */
export function parseCron(expression: string): Cron {
  const typed = expression.trim().toUpperCase();
  const fields = (SHORTHANDS.get(typed) ?? typed).split(/\s+/);
  if (fields.length < 5 || fields.length > 7)
    throw invalid(
      `The cron expression "${expression}" needs five fields (minute hour day-of-month month day-of-week) or Quartz's six or seven (with the second first and the year last).`,
      'cron',
    );
  const unix = fields.length === 5;
  const [second = '', minute = '', hour = '', date = '', month = '', weekday = '', year = '*'] = unix
    ? ['0', ...fields]
    : fields;
  return {
    dialect: unix ? 'unix' : 'quartz',
    text: fields.join(' '),
    seconds: valuesOf(SECONDS, second),
    minutes: valuesOf(MINUTES, minute),
    hours: valuesOf(HOURS, hour),
    days: (unix ? unixDays : quartzDays)(date, weekday),
    months: valuesOf(MONTHS, month),
    years: year === '*' ? undefined : valuesOf(YEARS, year),
  };
}
