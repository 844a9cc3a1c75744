import { CircleCheck } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { Link } from 'wouter';
import { usePages } from '../api/hooks.js';
import { keyOfSchedule, type Schedule, ScheduleName } from '../schedules/schedule-table.js';
import { NO_SCHEDULES } from '../schedules/schedules-page.js';
import { count } from '../ui/format.js';
import { Card } from '../ui/layout.js';
import { Empty, Loaded, Notice } from '../ui/states.js';
import { Ago, Time } from '../ui/time.js';

const MOST_READ = 600;
const MOST_DUE = 8;
const OVERDUE_MS = 2 * 60_000;

/** Why a schedule is behind, and since when. */
function lateness({ lastFire, nextFire, paused }: Schedule): { why: string; since: string } | undefined {
  if (paused) return undefined;
  if (nextFire && Date.parse(nextFire) < Date.now() - OVERDUE_MS)
    return { why: 'Its fire is overdue.', since: nextFire };
  if (!lastFire || lastFire.status === 'SUCCEEDED') return undefined;
  const { deadline, outcome, reason, scheduledTime } = lastFire;
  if (deadline?.met === false) return { why: 'It had not succeeded by its deadline.', since: deadline.at };
  const word = { missed: 'Its last fire was missed.', waiting: 'Its last fire is waiting.' }[outcome as string];
  return word ? { why: `${word} ${reason ?? ''}`, since: scheduledTime } : undefined;
}

function Late({ schedules }: { schedules: Schedule[] }): ReactNode {
  const late = schedules.flatMap((schedule) => {
    const found = lateness(schedule);
    return found ? { schedule, ...found } : [];
  });
  if (late.length === 0) return <Empty icon={CircleCheck} title="Nothing is late" />;
  return (
    <ul className="items">
      {late.map(({ schedule, why, since }) => (
        <li key={keyOfSchedule(schedule)}>
          <div className="row">
            <ScheduleName schedule={schedule} />
            <span className="muted push">
              <Ago at={since} />
            </span>
          </div>
          <span className="toned warn">{why}</span>
        </li>
      ))}
    </ul>
  );
}

function Due({ schedules }: { schedules: Schedule[] }): ReactNode {
  if (schedules.length === 0) return NO_SCHEDULES;
  const due = schedules
    .filter(({ nextFire, paused }) => nextFire && !paused)
    .sort((a, b) => Date.parse(a.nextFire as string) - Date.parse(b.nextFire as string));
  if (due.length === 0) return <Empty title="No fire is due" />;
  return (
    <ul className="items">
      {due.slice(0, MOST_DUE).map((schedule) => (
        <li key={keyOfSchedule(schedule)} className="row">
          <ScheduleName schedule={schedule} />
          <span className="push" />
          <span className="muted minor">
            <Time at={schedule.nextFire} />
          </span>
          <span className="due">
            <Ago at={schedule.nextFire} />
          </span>
        </li>
      ))}
    </ul>
  );
}

/** What is late, and what is due next. */
export function Timetable(): ReactNode {
  const pages = usePages('listSchedules', { limit: 200 }, 15_000);
  const { data = [], hasMore, isFetching, error, more } = pages;
  const wanted = hasMore && !isFetching && !error && data.length < MOST_READ;
  useEffect(() => {
    if (wanted) more();
  }, [wanted, more]);
  const paused = data.filter((schedule) => schedule.paused).length;
  return (
    <>
      {hasMore && data.length >= MOST_READ && (
        <Notice tone="warn">Late and Due next cover only the first {count(data.length)} schedules by name.</Notice>
      )}
      <Card title="Late">
        <Loaded query={pages}>{(all) => <Late schedules={all} />}</Loaded>
      </Card>
      <Card
        title="Due next"
        note={paused > 0 && `${count(paused)} paused`}
        actions={<Link href="/schedules">All schedules</Link>}
      >
        <Loaded query={pages}>{(all) => <Due schedules={all} />}</Loaded>
      </Card>
    </>
  );
}
