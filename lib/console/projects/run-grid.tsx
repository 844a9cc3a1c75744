import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useRef } from 'react';
import { Link } from 'wouter';
import type { ItemOf } from '../api/call.js';
import { to } from '../shell/links.js';
import { StatusIcon, statusWord, toneOf } from '../ui/status.js';
import { clockTime, useZone } from '../ui/time.js';

type Run = ItemOf<'listRuns'>;

const ROW_HEIGHT = 26;
const TALLEST_BAR = 44;

const lengthOf = ({ launchedAt, endedAt }: Run): number =>
  (endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(launchedAt);

/** Jobs by runs, the newest on the left, so that a job that keeps failing stands out. */
export function RunGrid({ jobs, runs }: { jobs: string[]; runs: Run[] }): ReactNode {
  const zone = useZone();
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: jobs.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
  });
  const longest = Math.max(1, ...runs.map(lengthOf));
  const named = (text: string, run: Run) => {
    const title = `${text}, run of ${clockTime(run.launchedAt, zone)}`;
    return { title, 'aria-label': title };
  };
  return (
    <div ref={scroller} className="history">
      <div className="history-row history-runs">
        <span className="muted">Run and its length</span>
        {runs.map((run) => (
          <Link key={run.id} href={to.run(run.id)} {...named(statusWord(run.status), run)}>
            <span
              className={`history-bar ${toneOf(run.status)}`}
              style={{ height: (TALLEST_BAR * lengthOf(run)) / longest }}
            />
            <StatusIcon status={run.status} />
          </Link>
        ))}
      </div>
      <div className="virtual" style={{ height: rows.getTotalSize() + 6 }}>
        {rows.getVirtualItems().map(({ index, start }) => {
          const job = jobs[index] as string;
          return (
            <div key={job} className="history-row" style={{ top: start + 3, height: ROW_HEIGHT }}>
              <span className="clip" title={job}>
                {job}
              </span>
              {runs.map((run) => {
                const status = run.jobs?.[job]?.status;
                if (!status) return <span key={run.id} />;
                return (
                  <Link
                    key={run.id}
                    href={to.run(run.id, { job })}
                    className={toneOf(status)}
                    {...named(`${job}: ${statusWord(status)}`, run)}
                  >
                    <StatusIcon status={status} />
                  </Link>
                );
              })}
            </div>
          );
        })}
      </div>
    </div>
  );
}
