import { describe, expect, test } from 'vitest';
import { Calendar, positionAt, upcoming } from '../../lib/model/cron/calendar.js';
import { fillParams } from '../../lib/model/cron/template.js';
import { deadlineFor, timingOf } from '../../lib/model/cron/timing.js';
import { Zone } from '../../lib/model/cron/zone.js';
import { describeSchedule } from '../../lib/schedules/words.js';

function next(options, after: string, count = 3) {
  const plan = { ...options, timing: timingOf(options), calendar: options.calendar && new Calendar(options.calendar) };
  return upcoming(plan, positionAt(plan, Date.parse(after)), count).map((at) =>
    new Date(at).toISOString().replace(/(:00)?\.000Z/, ''),
  );
}

const NEW_YORK = 'America/New_York';

describe('expressions', () => {
  test.each([
    ['0 23/30 5 ? * *', '2027-01-01T05:23 2027-01-01T05:53 2027-01-02T05:23'],
    ['10,40 0 0 1 * ?', '2027-01-01T00:00:10 2027-01-01T00:00:40 2027-02-01T00:00:10'],
    ['0 0 2 L-2 * ?', '2027-01-29T02:00 2027-02-26T02:00 2027-03-29T02:00'],
    ['0 0 2 LW * ?', '2027-01-29T02:00 2027-02-26T02:00 2027-03-31T02:00'],
    ['0 0 2 1W 5 ?', '2027-05-03T02:00 2028-05-01T02:00 2029-05-01T02:00'],
    ['0 0 2 31W * ?', '2027-01-29T02:00 2027-03-31T02:00 2027-05-31T02:00'],
    ['0 0 2 ? * 6#3', '2027-01-15T02:00 2027-02-19T02:00 2027-03-19T02:00'],
    ['0 0 2 ? * sat-mon', '2027-01-02T02:00 2027-01-03T02:00 2027-01-04T02:00'],
    ['0 0 0 29 2 ? 2028-2033', '2028-02-29T00:00 2032-02-29T00:00'],
    ['0 2 * * 0', '2027-01-03T02:00 2027-01-10T02:00 2027-01-17T02:00'],
    ['0 2 * * 6-7', '2027-01-02T02:00 2027-01-03T02:00 2027-01-09T02:00'],
    ['0 2 * * SAT-MON', '2027-01-02T02:00 2027-01-03T02:00 2027-01-04T02:00'],
    ['0 2 5 * 1', '2027-01-04T02:00 2027-01-05T02:00 2027-01-11T02:00'],
    ['0 2 */2 * 1', '2027-01-11T02:00 2027-01-25T02:00 2027-02-01T02:00'],
    [' @monthly\n', '2027-02-01T00:00 2027-03-01T00:00 2027-04-01T00:00'],
  ])('%s', (cron, times) => {
    expect(next({ cron }, '2027-01-01T00:00Z').join(' ')).toBe(times);
  });

  test.each([
    [{ cron: '0 0 24 * * ?' }, 'cron', /hour field .*"24".* 0 to 23/],
    [{ cron: '0 */90 * * * ?' }, 'cron', /minute field .*step/],
    [{ cron: '0 */0 * * * ?' }, 'cron', /minute field .*step/],
    [{ cron: '0 0, 2 * * ?' }, 'cron', /minute field/],
    [{ cron: '0 0 2 ? * FUN' }, 'cron', /day-of-week field .*SUN to SAT/],
    [{ cron: '0 0 2 * * *' }, 'cron', /exactly one of the two must be \?/],
    [{ cron: '0 2 ? * 2' }, 'cron', /five fields, as in Unix, and a \?/],
    [{ cron: '' }, 'cron', /needs five fields/],
    [{ cron: '@daily', timezone: 'Asia/Soul' }, 'timezone', /Did you mean "Asia\/Seoul"/],
    [{ cron: '@daily', timezone: 'BST' }, 'timezone', /not an IANA zone/],
    [{ cron: '@daily', every: '1h' }, 'every', /one of cron, every and at/],
    [{ every: '30' }, 'every', /'90s'/],
    [{ every: 30 }, 'every', /least is one second/],
    [{ at: '2027-02-30T02:00' }, 'at', /write a date or time/],
    [{ every: '1h', start: '2027-02-01', end: '2027-01-01' }, 'end', /earlier than start/],
  ])('%j is refused', (options, field, message) => {
    const problems = [expect.objectContaining({ field, message: expect.stringMatching(message) })];
    expect(() => timingOf(options)).toThrow(expect.objectContaining({ details: { problems } }));
  });
});

describe('daylight saving', () => {
  test.each([
    ['0 30 2 * * ?', NEW_YORK, '2025-03-08T12:00Z', '2025-03-09T07:00 2025-03-10T06:30 2025-03-11T06:30'],
    ['0 0/20 2,3 * * ?', NEW_YORK, '2025-03-08T12:00Z', '2025-03-09T07:00 2025-03-09T07:20 2025-03-09T07:40'],
    ['0 30 1 * * ?', NEW_YORK, '2025-11-01T12:00Z', '2025-11-02T05:30 2025-11-03T06:30 2025-11-04T06:30'],
    ['0 30 1 * * ?', NEW_YORK, '2025-11-02T06:10Z', '2025-11-03T06:30 2025-11-04T06:30 2025-11-05T06:30'],
    ['0 30 * * * ?', NEW_YORK, '2025-11-02T05:00Z', '2025-11-02T05:30 2025-11-02T06:30 2025-11-02T07:30'],
    ['0 30 * * * ?', NEW_YORK, '2025-03-09T06:00Z', '2025-03-09T06:30 2025-03-09T07:30 2025-03-09T08:30'],
    ['0 15 2 * * ?', 'Australia/Lord_Howe', '2025-10-04T00:00Z', '2025-10-04T15:30 2025-10-05T15:15 2025-10-06T15:15'],
    ['0 0 0 * * ?', 'America/Santiago', '2025-09-06T12:00Z', '2025-09-07T04:00 2025-09-08T03:00 2025-09-09T03:00'],
    ['0 0 12 * * ?', 'Pacific/Apia', '2011-12-29T12:00Z', '2011-12-29T22:00 2011-12-30T10:00 2011-12-30T22:00'],
  ])('%s in %s after %s', (cron, timezone, after, times) => {
    expect(next({ cron, timezone }, after).join(' ')).toBe(times);
  });

  test('every day keeps the time of day, and every 24 hours does not', () => {
    const options = { timezone: NEW_YORK, start: '2025-03-08T09:00' };
    expect(next({ ...options, every: '1d' }, '2025-03-01', 2)).toEqual(['2025-03-08T14:00', '2025-03-09T13:00']);
    expect(next({ ...options, every: '24h' }, '2025-03-01', 2)).toEqual(['2025-03-08T14:00', '2025-03-09T14:00']);
  });
});

test('every, at, start and end', () => {
  const from = '2027-01-04T10:07Z';
  expect(next({ every: '15m' }, from, 2)).toEqual(['2027-01-04T10:15', '2027-01-04T10:30']);
  expect(next({ every: '1 month', start: '2027-01-31' }, from).join()).toBe(
    '2027-01-31T00:00,2027-02-28T00:00,2027-03-31T00:00',
  );
  expect(next({ at: '2027-03-01 02:00', timezone: 'Asia/Seoul' }, from)).toEqual(['2027-02-28T17:00']);
  expect(next({ cron: '0 2 * * *', start: '2027-02-01', end: '2027-02-02' }, from).join()).toBe(
    '2027-02-01T02:00,2027-02-02T02:00',
  );
});

test('a calendar skips a day off, or moves its fire onto the next working day', () => {
  const calendar = { name: 'bank', holidays: ['2027-04-26'], extraDays: ['2027-07-25'] };
  const payday = { cron: '0 9 25 * *', calendar };
  expect(next(payday, '2027-04-01').join()).toBe('2027-05-25T09:00,2027-06-25T09:00,2027-07-25T09:00');
  expect(next({ ...payday, onHoliday: 'next' }, '2027-04-01', 2).join()).toBe('2027-04-27T09:00,2027-05-25T09:00');
  expect(next({ ...payday, onHoliday: 'next' }, '2027-04-26T12:00Z', 1)).toEqual(['2027-04-27T09:00']);
  expect(next({ cron: '0 9 * * *', calendar, onHoliday: 'next' }, '2027-04-24', 2).join()).toBe(
    '2027-04-27T09:00,2027-04-28T09:00',
  );
  for (const onHoliday of ['skip', 'next'])
    expect(next({ every: '1s', calendar, onHoliday }, '2027-04-25', 1)).toEqual(['2027-04-27T00:00']);
  expect(next({ cron: '0 9 * * 0', calendar: { name: 'never' } }, '2027-04-24')).toEqual([]);
});

test('parameters hold the scheduled time in the zone of the schedule', () => {
  const fill = (text, at = '2025-03-10T04:30Z') => fillParams({ text }, Date.parse(at), Zone.named(NEW_YORK)).text;
  expect(fill('{scheduled}')).toBe('2025-03-10T00:30:00-04:00');
  expect(fill('{scheduled-1d:yyyy-MM-dd} {scheduled-24h:yyyy-MM-dd}')).toBe('2025-03-09 2025-03-08');
  expect(fill("{scheduled-1M+1d:'month' M/d HH:mm}", '2025-03-31T12:00Z')).toBe('month 3/1 08:00');
  expect(fill([{ day: 'd={scheduled:yyyyMMdd}' }, 7, '{other} {scheduledFor}'])).toEqual([
    { day: 'd=20250310' },
    7,
    '{other} {scheduledFor}',
  ]);
  expect(() => fill('{scheduled:YYYY-MM-DD}')).toThrow(/has "YYYY"/);
  expect(() => fill('{scheduled-1:yyyy}')).toThrow(/Cannot read \{scheduled-1:yyyy\}/);
});

test('a deadline at a time of day is the first one after the fire', () => {
  const deadline = (text, at) => new Date(deadlineFor(text, Zone.named('Asia/Seoul'), Date.parse(at))).toISOString();
  expect(deadline('06:00', '2027-01-04T02:00+09:00')).toBe('2027-01-03T21:00:00.000Z');
  expect(deadline('6:00', '2027-01-04T23:00+09:00')).toBe('2027-01-04T21:00:00.000Z');
  expect(deadline('90m', '2027-01-04T00:00Z')).toBe('2027-01-04T01:30:00.000Z');
});

test.each([
  [{ cron: '0 0 2 ? * 2', timezone: 'Asia/Seoul' }, 'At 02:00, only on Monday (Asia/Seoul)'],
  [{ cron: '0 /5 2 ? * 2' }, 'Every 5 minutes, between 02:00 and 02:59, only on Monday (UTC)'],
  [{ cron: '0 0 2 L-2W * ?' }, 'At the times of "0 0 2 L-2W * ?" (UTC)'],
  [{ cron: '0 2 * * 2' }, 'At 02:00, only on Tuesday (UTC)'],
  [{ cron: '0 0 2 ? * L' }, 'At 02:00, only on Saturday (UTC)'],
  [{ cron: '0 2 1 * 1' }, 'At 02:00, on day 1 of the month, and on Monday (UTC)'],
  [{ every: '90m', end: '2027-06-30' }, 'Every 90 minutes, until 2027-06-30 (UTC)'],
  [
    { every: '2 weeks', start: '2027-01-05T08:00', calendar: 'krx' },
    'Every 2 weeks at 08:00, on working days of krx, from 2027-01-05T08:00 (UTC)',
  ],
  [
    { after: [{ project: 'bank', flow: 'settle' }], deadline: '06:00' },
    'Once bank/settle has succeeded for the date (UTC)',
  ],
])('%j in words', (options, words) => {
  expect(describeSchedule(options)).toBe(words);
});
