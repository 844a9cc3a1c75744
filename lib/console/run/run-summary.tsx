import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { RunView } from '../../api/views/run.js';
import { formatUsd } from '../../model/prices.js';
import { isFinal, isGood } from '../../model/status.js';
import { to } from '../shell/links.js';
import { count } from '../ui/format.js';
import { Facts } from '../ui/layout.js';
import { Notice } from '../ui/states.js';
import { Meter } from '../ui/status.js';
import { Elapsed, Time } from '../ui/time.js';
import { CopyButton, Pairs } from '../ui/values.js';
import { isAtWork, isCulprit, isHeld, type NamedJob } from './jobs.js';
import { RunLink } from './run-table.js';

export function RunFacts({ run, jobs }: { run: RunView; jobs: NamedJob[] }): ReactNode {
  const good = jobs.filter(({ status }) => isGood(status)).length;
  const tally = (status: string): number => jobs.filter((job) => job.status === status).length;
  return (
    <div className="card summary">
      <Facts
        of={{
          Started: <Time at={run.startedAt} />,
          [run.endedAt ? 'Took' : 'Running for']: <Elapsed of={run} />,
          Jobs: (
            <span className="row">
              <Meter
                total={jobs.length}
                parts={[
                  ['good', good],
                  ['bad', tally('FAILED')],
                  ['warn', tally('KILLED')],
                  ['busy', tally('RUNNING')],
                ]}
              />
              {count(good)} of {count(jobs.length)} done
            </span>
          ),
          'Launched by': run.launchedBy,
          'Scheduled for': run.scheduledTime !== run.launchedAt && <Time at={run.scheduledTime} />,
          'Restart of': run.restartOf && <RunLink run={run.restartOf} />,
          'On failure': run.failureAction,
          Version: run.version,
          'Cost on AWS': `about ${formatUsd(run.cost.usd)}`,
          Run: (
            <span className="row tight">
              <code>{run.id}</code>
              <CopyButton text={run.id} label="Copy the run’s id" />
            </span>
          ),
          Parameters: Object.keys(run.params).length > 0 && <Pairs of={run.params} />,
        }}
      />
    </div>
  );
}

const MOST_NAMED = 3;

function Some({ run, jobs, say }: { run: string; jobs: NamedJob[]; say(job: NamedJob): ReactNode }): ReactNode {
  return (
    <ul>
      {jobs.slice(0, MOST_NAMED).map((job) => (
        <li key={job.name} className="clamp">
          <Link href={to.run(run, { job: job.name })} replace className="strong">
            {job.name}
          </Link>{' '}
          {say(job)}
        </li>
      ))}
      {jobs.length > MOST_NAMED && <li className="muted">and {count(jobs.length - MOST_NAMED)} more</li>}
    </ul>
  );
}

function progressOf({ counts }: NamedJob): string {
  if (counts?.total)
    return `: ${count((counts.succeeded ?? 0) + (counts.failed ?? 0))} of ${count(counts.total)} subtasks done`;
  return counts?.read ? `: ${count(counts.read)} items read` : '';
}

/** What failed, and what the run is waiting for. */
export function RunNotices({ run, jobs }: { run: RunView; jobs: NamedJob[] }): ReactNode {
  const failed = jobs.filter(isCulprit);
  const awaited = isFinal(run.status) ? [] : jobs.filter((job) => isAtWork(job) || isHeld(job, run));
  const waiting = (job: NamedJob): ReactNode =>
    isAtWork(job) ? (
      <>
        has run for <Elapsed of={job} />
        {progressOf(job)}
        {job.waitingFor && `, and waits for ${job.waitingFor}`}
      </>
    ) : (
      `waits for ${job.waitingFor}`
    );
  return (
    <div className="notices">
      {failed.length > 0 && (
        <Notice tone="bad">
          <Some
            run={run.id}
            jobs={failed}
            say={({ error }) => (error ? `failed with ${error.code}: ${error.message}` : 'failed')}
          />
        </Notice>
      )}
      {awaited.length > 0 && (
        <Notice tone={run.status === 'PAUSED' ? 'warn' : 'busy'} quiet>
          <Some run={run.id} jobs={awaited} say={waiting} />
        </Notice>
      )}
      {run.notes.length > 0 && <Notice tone="idle">{run.notes.join('\n')}</Notice>}
      {run.abandoned && (
        <Notice tone="idle">
          {run.abandoned.by} abandoned this instance at <Time at={run.abandoned.at} />. {run.abandoned.reason}
        </Notice>
      )}
    </div>
  );
}
