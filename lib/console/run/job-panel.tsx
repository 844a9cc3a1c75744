import { ListTree, RotateCcw } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { RunView } from '../../api/views/run.js';
import { isBad, isFinal } from '../../model/status.js';
import { ApiError, call } from '../api/call.js';
import { kindOf } from '../graph/kinds.js';
import { to, useView } from '../shell/links.js';
import { Action, ActionButton } from '../ui/dialog.js';
import { TextField } from '../ui/form.js';
import { count } from '../ui/format.js';
import { Card, Facts, Scroller, Tabs } from '../ui/layout.js';
import { Empty, Notice } from '../ui/states.js';
import { Meter, StatusBadge } from '../ui/status.js';
import { Elapsed, Time } from '../ui/time.js';
import { Failure } from '../ui/values.js';
import { JobLog } from './job-log.js';
import { Attempts, Files, JobOutput, SavedState } from './job-tabs.js';
import type { NamedJob } from './jobs.js';
import { RunLink } from './run-table.js';
import { Skips } from './skips.js';

interface JobProps {
  run: RunView;
  job: NamedJob;
}

function parseOutput(text: string) {
  try {
    return text.trim() === '' ? undefined : JSON.parse(text);
  } catch {
    throw new ApiError(400, 'InvalidInput', 'The output is not JSON. Put text in double quotes.');
  }
}

function MarkSucceeded({ run, job }: JobProps): ReactNode {
  const [reason, setReason] = useState('');
  const [output, setOutput] = useState('');
  const act = async () =>
    call('markJobSucceeded', { run: run.id, job: job.name, reason: reason || undefined, output: parseOutput(output) });
  return (
    <Action
      needs="markJobSucceeded"
      label="Mark succeeded"
      look="quiet"
      question={`Mark ${job.name} as succeeded?`}
      act={act}
    >
      <p>Do this when its work was done some other way. A restart then goes on after it.</p>
      <TextField label="Reason" note="optional" value={reason} onChange={setReason} />
      <TextField
        label="Output"
        note="optional"
        hint="JSON, for the jobs that follow"
        mono
        value={output}
        onChange={setOutput}
      />
    </Action>
  );
}

/** `readSkips` as `Read skips`. */
function counterName(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replace(/^./, (letter) => letter.toUpperCase());
}

function Counters({ run, job }: JobProps): ReactNode {
  if (!job.counts) return null;
  const { total = 0, succeeded = 0, failed = 0, running = 0 } = job.counts;
  const shown = Object.entries(job.counts).filter(([, value]) => value > 0 || job.kind !== 'fanOut');
  return (
    <>
      <div className="row">
        <Facts of={Object.fromEntries(shown.map(([key, value]) => [counterName(key), count(value)]))} />
        {job.kind === 'fanOut' && (
          <Link href={to.subtasks(run.id, job.name)} className="button push">
            <ListTree />
            Subtasks
          </Link>
        )}
      </div>
      {total > 0 && (
        <Meter
          total={total}
          parts={[
            ['good', succeeded],
            ['bad', failed],
            ['busy', running],
          ]}
        />
      )}
    </>
  );
}

function Log({ run, job }: JobProps): ReactNode {
  const [view, setView] = useView();
  if (job.attempts === 0) return <Empty title={isFinal(job.status) ? 'It did not run' : 'It has not started'} />;
  const attempt = Number(view.attempt) || job.attempts;
  const picker = job.attempts > 1 && (
    <select
      aria-label="Attempt"
      value={attempt}
      onChange={(event) => setView({ job: job.name, attempt: event.target.value })}
    >
      {Array.from({ length: job.attempts }, (_, index) => job.attempts - index).map((number) => (
        <option key={number} value={number}>
          Attempt {number}
        </option>
      ))}
    </select>
  );
  return <JobLog key={attempt} run={run.id} job={job.name} attempt={attempt} tools={picker} />;
}

export function JobPanel({ run, job }: JobProps): ReactNode {
  const [view, setView] = useView();
  const tabs: Record<string, [label: string, content: ReactNode]> = {
    output: ['Output', <JobOutput key="output" run={run.id} job={job} />],
    attempts: [
      job.attempts > 1 ? `Attempts (${job.attempts})` : 'Attempts',
      <Attempts key="attempts" run={run.id} job={job} />,
    ],
    files: ['Files', <Files key="files" run={run.id} job={job} />],
    state: ['State', <SavedState key="state" run={run.id} job={job} />],
    ...(Boolean(job.counts?.skipped) && { skips: ['Skipped items', <Skips key="skips" run={run.id} job={job} />] }),
  };
  const tab = view.tab && Object.hasOwn(tabs, view.tab) ? view.tab : 'log';
  const mendable = isFinal(run.status) && run.status !== 'SUCCEEDED' && !run.abandoned;
  const mend = isBad(job.status) ? (
    job.kind !== 'embed' && job.attempts > 0 && <MarkSucceeded run={run} job={job} />
  ) : (
    <ActionButton
      needs="restartRun"
      label="Restart from here"
      icon={RotateCcw}
      look="quiet"
      onClick={() => setView({ restart: 1, from: job.name })}
    />
  );
  return (
    <Card className="panel" title={job.name} note={<StatusBadge status={job.status} />} actions={mendable && mend}>
      <div className="stack panel-about">
        <Facts
          of={{
            Kind: kindOf(job.kind)[0],
            Started: job.startedAt && <Time at={job.startedAt} />,
            Took: job.startedAt && <Elapsed of={job} />,
            Worker: job.worker,
            'Waits for': job.waitingFor,
            'False condition': job.unmetCondition && <code>{job.unmetCondition}</code>,
            'Kept from': job.carriedFrom && <RunLink run={job.carriedFrom} />,
          }}
        />
        <Counters run={run} job={job} />
        {job.error && <Failure error={job.error} />}
        {job.markedSucceeded && (
          <Notice tone="idle">
            {job.markedSucceeded.by} marked it as succeeded at <Time at={job.markedSucceeded.at} />.{' '}
            {job.markedSucceeded.reason}
          </Notice>
        )}
      </div>
      <Tabs
        label="About the job"
        current={tab}
        tabs={[['log', 'Log'], ...Object.entries(tabs).map(([key, [label]]): [string, string] => [key, label])]}
        onChange={(key) => setView({ job: job.name, tab: key })}
      />
      {tab === 'log' ? <Log run={run} job={job} /> : <Scroller label={tab}>{tabs[tab]?.[1]}</Scroller>}
    </Card>
  );
}
