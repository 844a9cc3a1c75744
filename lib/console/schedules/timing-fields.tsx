import { type ReactNode, useMemo, useState } from 'react';
import type { ScheduleOptions } from '../../model/schedule-spec.js';
import type { ApiError } from '../api/call.js';
import { useRead } from '../api/hooks.js';
import { errorAt, SelectField, TextField } from '../ui/form.js';
import { Tabs } from '../ui/layout.js';
import { Ago, Time } from '../ui/time.js';
import { useSettled } from '../ui/use-settled.js';

export const TIMING_FIELDS = [
  'cron',
  'every',
  'at',
  'timezone',
  'start',
  'end',
  'deadline',
  'catchUp',
  'calendar',
  'onHoliday',
] as const;

const KINDS = {
  cron: {
    tab: 'Cron',
    label: 'Cron expression',
    example: '0 0 2 ? * *',
    hint: 'Quartz’s six or seven fields, or Unix’s five',
  },
  every: { tab: 'Interval', label: 'Every', example: '1h', hint: 'Such as 90s, 15m, 1d or 2 weeks' },
  at: { tab: 'Once', label: 'At', example: '', hint: 'Such as 2031-03-01T02:00' },
};
type Kind = keyof typeof KINDS;

export const CATCH_UPS = { latest: 'Run the latest', all: 'Run them all', none: 'Run none' };

const ZONES = ['UTC', ...Intl.supportedValuesOf('timeZone')];

interface TimingProps {
  value: ScheduleOptions;
  error: ApiError | null;
  onChange(changes: ScheduleOptions): void;
}

/** When a schedule fires, with its next fires as the server works them out. */
export function TimingFields({ value, error: refused, onChange }: TimingProps): ReactNode {
  const [kind, setKind] = useState<Kind>(value.every !== undefined ? 'every' : value.at !== undefined ? 'at' : 'cron');
  const calendars = useRead('listCalendars', {}).data?.items.map(({ name }) => name) ?? [];
  const timing = useSettled(
    useMemo(
      () =>
        Object.fromEntries([...TIMING_FIELDS, 'after' as const].map((name) => [name, value[name]])) as ScheduleOptions,
      [value],
    ),
  );
  const given = [timing.cron, timing.every, timing.at, timing.after].some((one) => one !== undefined);
  const preview = useRead('previewSchedule', { ...timing, count: 5 }, { enabled: given });
  const error = preview.error ?? refused;
  const text = (name: Kind | 'timezone' | 'start' | 'end' | 'deadline') => ({
    value: typeof value[name] === 'number' ? `${value[name]}ms` : (value[name] ?? ''),
    error: errorAt(error, name),
    onChange: (typed: string) => onChange({ [name]: typed || undefined }),
  });
  const pick = (next: Kind): void => {
    setKind(next);
    onChange({
      cron: undefined,
      every: undefined,
      at: undefined,
      [next]: value[next] ?? (KINDS[next].example || undefined),
    });
  };
  const ownCalendar = typeof value.calendar === 'object' ? value.calendar.name : value.calendar;
  const [more] = useState(Boolean(value.start ?? value.end ?? value.deadline ?? value.catchUp ?? value.calendar));
  return (
    <>
      <div className="row">
        <Tabs
          look="segments"
          label="Kind of schedule"
          current={kind}
          onChange={pick}
          tabs={Object.entries(KINDS).map(([key, { tab }]) => [key as Kind, tab])}
        />
      </div>
      <div className="fields">
        <TextField label={KINDS[kind].label} hint={KINDS[kind].hint} mono {...text(kind)} />
        <TextField label="Time zone" placeholder="UTC" suggestions={ZONES} {...text('timezone')} />
      </div>
      <section className="preview" aria-label="Next fires" aria-live="polite">
        {given && preview.data && !preview.error ? (
          <>
            <strong>{preview.data.description}</strong>
            <ol>
              {preview.data.next.map((at) => (
                <li key={at} className="row">
                  <Time at={at} zone={timing.timezone?.trim() ?? 'UTC'} />
                  <span className="muted push">
                    <Ago at={at} />
                  </span>
                </li>
              ))}
            </ol>
          </>
        ) : (
          !preview.isFetching && (
            <span className="muted">The next fires are shown here once the schedule is valid.</span>
          )
        )}
      </section>
      <details open={more || errorAt(error, 'start', 'end', 'deadline', 'calendar') !== undefined}>
        <summary>Dates, deadline, catch-up and calendar</summary>
        <div className="fields">
          <TextField label="Not before" placeholder="YYYY-MM-DD" {...text('start')} />
          <TextField label="Not after" placeholder="YYYY-MM-DD" {...text('end')} />
          <TextField
            label="Deadline"
            hint="Alerts unless it has succeeded by then"
            placeholder="06:00, or 4h"
            {...text('deadline')}
          />
          <SelectField
            label="Fires missed in an outage"
            value={value.catchUp ?? 'latest'}
            options={Object.entries(CATCH_UPS) as [keyof typeof CATCH_UPS, string][]}
            onChange={(catchUp) => onChange({ catchUp })}
          />
          <SelectField
            label="Calendar"
            value={ownCalendar ?? ''}
            error={errorAt(error, 'calendar')}
            options={[...new Set(['', ...calendars, ownCalendar ?? ''])].map((name) => [name, name || 'Every day'])}
            onChange={(calendar) => onChange(calendar ? { calendar } : { calendar: undefined, onHoliday: undefined })}
          />
          {value.calendar && (
            <SelectField
              label="On a holiday"
              value={value.onHoliday ?? 'skip'}
              options={[
                ['skip', 'Skip the fire'],
                ['next', 'Move it to the next working day'],
              ]}
              onChange={(onHoliday) => onChange({ onHoliday })}
            />
          )}
        </div>
      </details>
    </>
  );
}
