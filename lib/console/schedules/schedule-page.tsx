import { History, Pause, Pencil, Play } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';
import { call } from '../api/call.js';
import { CALM, usePages, useRead } from '../api/hooks.js';
import { RunLink } from '../run/run-table.js';
import { to, useView } from '../shell/links.js';
import { Action, ActionButton } from '../ui/dialog.js';
import { count } from '../ui/format.js';
import { Card, Facts, Page } from '../ui/layout.js';
import { Empty, Loaded, Notice } from '../ui/states.js';
import { Paged, Table } from '../ui/table.js';
import { Ago, NOTHING, Time } from '../ui/time.js';
import { BackfillDialog, Backfills, type ScheduleRef } from './backfills.js';
import { SavedOptions, spanText } from './saved-options.js';
import { type Fire, NextFire, Outcome, type Schedule } from './schedule-table.js';
import { CATCH_UPS } from './timing-fields.js';

function Deadline({ deadline, zone }: Pick<Fire, 'deadline'> & { zone: string }): ReactNode {
  if (!deadline) return NOTHING;
  if (deadline.met === null) return <Time at={deadline.at} zone={zone} />;
  return deadline.met ? 'Met' : <strong className="toned bad">Missed</strong>;
}

function Fires({ of, zone }: { of: ScheduleRef; zone: string }): ReactNode {
  return (
    <Paged pages={usePages('listFires', of)}>
      {(fires) => (
        <Table
          label="Fires"
          rows={fires}
          keyOf={({ scheduledTime }) => scheduledTime}
          empty={<Empty icon={History} title="It has not fired yet" />}
          columns={[
            { title: 'Scheduled for', cell: ({ scheduledTime }) => <Time at={scheduledTime} zone={zone} /> },
            { title: 'Outcome', cell: (fire) => <Outcome fire={fire} /> },
            { title: 'Run', look: 'minor', cell: ({ run }) => (run ? <RunLink run={run} /> : NOTHING) },
            fires.some(({ deadline }) => deadline) && {
              title: 'Deadline',
              cell: ({ deadline }) => <Deadline deadline={deadline} zone={zone} />,
            },
            {
              title: 'Why',
              look: 'wide',
              cell: (fire) =>
                [fire.backfill && 'Backfill.', fire.count > 1 && `${count(fire.count)} fires.`, fire.reason]
                  .filter(Boolean)
                  .join(' '),
            },
          ]}
        />
      )}
    </Paged>
  );
}

function Timing({ schedule }: { schedule: Schedule }): ReactNode {
  const {
    cron,
    every,
    at,
    after,
    timezone = 'UTC',
    start,
    end,
    catchUp = 'latest',
    calendar,
    onHoliday,
    deadline,
  } = schedule.options;
  return (
    <Facts
      className="list"
      of={{
        'Next fire': schedule.nextFire ? (
          <>
            <Time at={schedule.nextFire} zone={timezone} />{' '}
            <span className="muted">
              <Ago at={schedule.nextFire} />
            </span>
          </>
        ) : (
          'None is due'
        ),
        'Time zone': timezone,
        Cron: cron && <code>{cron}</code>,
        Every: every && spanText(every),
        At: at,
        After: after?.map(({ project = schedule.project, flow }) => `${project} / ${flow}`).join(', '),
        'Not before': start,
        'Not after': end,
        Calendar:
          calendar &&
          `${typeof calendar === 'string' ? calendar : calendar.name}; a fire on a holiday is ${onHoliday === 'next' ? 'moved' : 'skipped'}`,
        Deadline: deadline && spanText(deadline),
        'Missed fires': CATCH_UPS[catchUp],
        Saved: (
          <>
            by {schedule.savedBy} <Ago at={schedule.savedAt} />
          </>
        ),
      }}
    />
  );
}

function Actions({ of, schedule }: { of: ScheduleRef; schedule: Schedule }): ReactNode {
  const [, navigate] = useLocation();
  const [filling, setFilling] = useState(false);
  return (
    <>
      {!schedule.declared && (
        <Action
          needs="deleteSchedule"
          label="Delete"
          look="quiet"
          danger
          question={`Delete ${of.name}?`}
          act={() => call('deleteSchedule', of)}
          done={() => navigate('/schedules')}
        >
          <p>{of.flow} will no longer run at these times. Runs that have begun go on.</p>
        </Action>
      )}
      <ActionButton needs="editSchedule" label="Edit" icon={Pencil} onClick={() => navigate(to.editSchedule(of))} />
      <ActionButton needs="startBackfill" label="Backfill" icon={History} onClick={() => setFilling(true)} />
      {schedule.paused ? (
        <Action
          needs="resumeSchedule"
          label="Resume"
          icon={Play}
          look="primary"
          act={() => call('resumeSchedule', of)}
        />
      ) : (
        <Action needs="pauseSchedule" label="Pause" icon={Pause} act={() => call('pauseSchedule', of)} />
      )}
      {filling && (
        <BackfillDialog of={of} zone={schedule.options.timezone ?? 'UTC'} onClose={() => setFilling(false)} />
      )}
    </>
  );
}

export function SchedulePage({ params: { project } }: { params: { project: string } }): ReactNode {
  const [{ flow = '', name = '' }] = useView();
  const of = { project, flow, name };
  return (
    <Loaded query={useRead('showSchedule', of, { every: CALM })}>
      {(schedule) => {
        const { paused, options } = schedule;
        const zone = options.timezone ?? 'UTC';
        return (
          <Page
            title={name}
            trail={[
              ['Schedules', '/schedules'],
              [project, to.project(project)],
              [flow, to.flow(of)],
            ]}
            badge={paused && <NextFire schedule={schedule} />}
            about={schedule.description}
            actions={<Actions of={of} schedule={schedule} />}
          >
            {paused && (
              <Notice tone="warn">
                {paused.by} paused it at <Time at={paused.at} />. Fires that fall in the pause are not caught up.
              </Notice>
            )}
            <div className="columns side-main">
              <div className="stack">
                <Card title="When" note={schedule.declared && 'Declared in code. An edit stands until that changes.'}>
                  <div className="padded">
                    <Timing schedule={schedule} />
                  </div>
                </Card>
                <Card title="Saved options">
                  <div className="padded">
                    <SavedOptions options={options} />
                  </div>
                </Card>
              </div>
              <div className="stack">
                <Backfills of={of} zone={zone} />
                <Card title="Fires" note={`Times are in ${zone}`}>
                  <Fires of={of} zone={zone} />
                </Card>
              </div>
            </div>
          </Page>
        );
      }}
    </Loaded>
  );
}
