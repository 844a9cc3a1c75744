import { useVirtualizer } from '@tanstack/react-virtual';
import { type ReactNode, useEffect, useRef } from 'react';
import type { JobView } from '../../api/views/job.js';
import type { RunView } from '../../api/views/run.js';
import { formatDuration } from '../../model/duration.js';
import { Empty } from '../ui/states.js';
import { StatusIcon, statusWord, toneOf } from '../ui/status.js';
import { Elapsed, type Span, useNow } from '../ui/time.js';

const ROW_HEIGHT = 30;

const STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500].concat(
  [1, 2, 5, 10, 15, 30].map((seconds) => seconds * 1000),
  [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map((minutes) => minutes * 60_000),
);

function ticksOf(length: number): number[] {
  const step = STEPS.find((one) => length / one <= 6) ?? Math.ceil(length / 5 / 86_400_000) * 86_400_000;
  return Array.from({ length: Math.floor((length * 0.92) / step) + 1 }, (_, index) => index * step);
}

function idleNote(job: JobView): string {
  if (job.carriedFrom) return 'Kept from an earlier run';
  if (job.unmetCondition) return 'Its condition is false';
  return job.waitingFor ? `Waits for ${job.waitingFor}` : statusWord(job.status);
}

interface TimelineProps {
  run: RunView;
  names: string[];
  path: ReadonlyMap<string, unknown>;
  selected: string | undefined;
  onPick(name: string): void;
}

export function Timeline({ run, names, path, selected, onPick }: TimelineProps): ReactNode {
  const now = useNow(run.endedAt === null && 1000);
  const start = Date.parse(run.startedAt ?? run.launchedAt);
  const length = Math.max(1, (run.endedAt ? Date.parse(run.endedAt) : now) - start);
  const percent = (ms: number): string => `${Math.min(100, Math.max(0, (100 * ms) / length))}%`;
  const place = ({ startedAt, endedAt }: Span) => {
    const from = Date.parse(startedAt as string);
    return { left: percent(from - start), width: percent((endedAt ? Date.parse(endedAt) : now) - from) };
  };

  const scroller = useRef<HTMLDivElement>(null);
  const rows = useVirtualizer({
    count: names.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
  });
  const selectedRow = selected === undefined ? -1 : names.indexOf(selected);
  useEffect(() => {
    if (selectedRow >= 0) rows.scrollToIndex(selectedRow);
  }, [rows, selectedRow]);

  const ticks = ticksOf(length);
  return (
    <div className="timeline">
      <div className="timeline-row axis" aria-hidden>
        <span>Job</span>
        <span className="track">
          {ticks.map((tick) => (
            <span key={tick} style={{ left: percent(tick) }}>
              {tick === 0 ? '0' : formatDuration(tick)}
            </span>
          ))}
        </span>
        <span>Took</span>
      </div>
      {names.length === 0 && <Empty title="No job matches" />}
      <div ref={scroller} className="timeline-rows">
        <div className="virtual" style={{ height: rows.getTotalSize() }}>
          {rows.getVirtualItems().map(({ index, start: top }) => {
            const name = names[index] as string;
            const job = run.jobs[name] as JobView;
            const attempts = job.carriedFrom ? [] : [...job.pastAttempts, job].filter(({ startedAt }) => startedAt);
            return (
              <button
                key={name}
                type="button"
                className="timeline-row"
                style={{ top, height: ROW_HEIGHT }}
                aria-pressed={name === selected}
                onClick={() => onPick(name)}
              >
                <span className="timeline-name" title={name}>
                  <StatusIcon status={job.status} labelled />
                  <span className={path.has(name) ? 'strong' : ''}>{name}</span>
                  {job.attempts > 1 && <span className="muted">×{job.attempts}</span>}
                  {path.has(name) && <span className="unseen">on the critical path</span>}
                </span>
                <span className="track">
                  {attempts.map((attempt) => (
                    <span
                      key={attempt.startedAt}
                      className={`bar ${toneOf(attempt.status)} ${path.has(name) ? 'critical' : ''}`}
                      style={place(attempt)}
                    />
                  ))}
                  {attempts.length === 0 && <span className="muted idle-note">{idleNote(job)}</span>}
                </span>
                <Elapsed of={job} />
              </button>
            );
          })}
        </div>
      </div>
    </div>
  );
}
