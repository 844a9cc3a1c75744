import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { JobView } from '../../api/views/job.js';
import { formatBytes } from '../../model/limits.js';
import { isFinal } from '../../model/status.js';
import { fetchFile } from '../api/call.js';
import { CALM, usePages, useRead } from '../api/hooks.js';
import { to } from '../shell/links.js';
import { AttemptItem } from '../ui/attempt-item.js';
import { Action } from '../ui/dialog.js';
import { count, saveFile } from '../ui/format.js';
import { Empty, Loaded } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { Paged, Table } from '../ui/table.js';
import { Json } from '../ui/values.js';
import type { NamedJob } from './jobs.js';

export interface JobTabProps {
  run: string;
  job: NamedJob;
}

export function JobOutput({ run, job }: JobTabProps): ReactNode {
  const whole = useRead('showJob', { run, job: job.name }, { enabled: job.outputOmitted === true });
  const show = ({ output, outputFiles }: JobView): ReactNode =>
    output === null && outputFiles.length === 0 ? (
      <Empty title={isFinal(job.status) ? 'It has no output' : 'It has no output yet'} />
    ) : (
      <div className="stack padded">
        {output !== null && <Json value={output} />}
        {outputFiles.map(({ address, bytes }) => (
          <p key={address} className="wrap">
            <code>{address}</code> <span className="muted">{formatBytes(bytes)}</span>
          </p>
        ))}
      </div>
    );
  return job.outputOmitted ? <Loaded query={whole}>{show}</Loaded> : show(job);
}

export function Attempts({ run, job }: JobTabProps): ReactNode {
  const current = job.attempts > (job.pastAttempts.at(-1)?.attempt ?? 0) ? [{ ...job, attempt: job.attempts }] : [];
  const attempts = [...job.pastAttempts, ...current].reverse();
  if (attempts.length === 0) return <Empty title="It has made no attempt" />;
  return (
    <ul className="items">
      {attempts.map((one) => (
        <AttemptItem key={one.attempt} of={one}>
          <Link href={to.run(run, { job: job.name, attempt: one.attempt })} replace>
            Attempt {one.attempt}
          </Link>
          <StatusBadge status={one.status} plain />
        </AttemptItem>
      ))}
    </ul>
  );
}

export function Files({ run, job }: JobTabProps): ReactNode {
  const of = { run, job: job.name };
  const save = async (path: string) =>
    saveFile(path.split('/').at(-1) as string, [await fetchFile('downloadFile', { ...of, path })]);
  return (
    <Loaded query={useRead('listFiles', of, { every: !isFinal(job.status) && CALM })}>
      {({ items, total }) => (
        <>
          <Table
            label="Files in the workspace"
            rows={items}
            keyOf={({ path }) => path}
            empty={<Empty title="The workspace holds no files" />}
            columns={[
              { title: 'File', look: 'wide', cell: ({ path }) => <code>{path}</code> },
              { title: 'Size', look: 'end', cell: ({ bytes }) => formatBytes(bytes) },
              {
                title: 'Actions',
                look: 'end',
                cell: ({ path }) => (
                  <div className="row">
                    <Action needs="downloadFile" label="Download" icon={Download} look="quiet" act={() => save(path)} />
                  </div>
                ),
              },
            ]}
          />
          {total > items.length && <p className="padded muted">These are the newest of {count(total)} files.</p>}
        </>
      )}
    </Loaded>
  );
}

/** `ctx.state` as each run of the instance left it. */
export function SavedState({ run, job }: JobTabProps): ReactNode {
  const executions = usePages('listJobExecutions', { run, job: job.name }, !isFinal(job.status) && CALM);
  return (
    <Paged pages={executions}>
      {(all) => (
        <ul className="items">
          {all.map((one) => (
            <li key={one.run}>
              <div className="row">
                <Link href={to.run(one.run, { job: job.name })}>Run {one.instanceRun} of the instance</Link>
                <StatusBadge status={one.status} plain />
              </div>
              {one.state === null ? <p className="muted">It saved no state.</p> : <Json value={one.state} />}
            </li>
          ))}
        </ul>
      )}
    </Paged>
  );
}
