import { ExternalLink } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import { Link } from 'wouter';
import type { JobView } from '../../api/views/job.js';
import type { RunView } from '../../api/views/run.js';
import { isFinal } from '../../model/status.js';
import { AuditTable } from '../admin/audit-page.js';
import { LIVE, usePages, useRead } from '../api/hooks.js';
import { type Face, FlowGraph } from '../graph/flow-graph.js';
import { to, useView } from '../shell/links.js';
import { Checkbox, SearchBox } from '../ui/form.js';
import { Card, Page, revealPanel } from '../ui/layout.js';
import { Loaded, Notice } from '../ui/states.js';
import { StatusBadge, StatusIcon, statusWord, toneOf } from '../ui/status.js';
import { Paged } from '../ui/table.js';
import { Elapsed } from '../ui/time.js';
import { criticalPath } from './critical-path.js';
import { JobPanel } from './job-panel.js';
import { jobsOf, mostTelling, type NamedJob } from './jobs.js';
import { RunActions } from './run-actions.js';
import { RunFacts, RunNotices } from './run-summary.js';
import { RunTable } from './run-table.js';
import { Timeline } from './timeline.js';

const MOST_WITHOUT_SEARCH = 12;

function faceOf(job: JobView, pressed: boolean): Face {
  const { status, counts, carriedFrom, startedAt } = job;
  const done = (counts?.succeeded ?? 0) + (counts?.failed ?? 0);
  const extent =
    counts?.total && !isFinal(status)
      ? `${Math.floor((100 * done) / counts.total)}%`
      : startedAt && <Elapsed of={job} />;
  return {
    icon: <StatusIcon status={status} />,
    detail: carriedFrom ? (
      'Kept'
    ) : (
      <>
        {statusWord(status)}
        {extent && <> · {extent}</>}
      </>
    ),
    className: `${toneOf(status)} ${pressed ? 'selected' : ''}`,
    pressed,
  };
}

/** `children` go below the timeline, or on a narrow screen below the job's panel. */
function Jobs({ run, jobs, children }: { run: RunView; jobs: NamedJob[]; children: ReactNode }): ReactNode {
  const [view, setView] = useView();
  const [search, setSearch] = useState('');
  const path = useMemo(() => criticalPath(run.jobs), [run.jobs]);
  const selected = jobs.find(({ name }) => name === view.job) ?? mostTelling(jobs);
  const shapes = useMemo(() => Object.entries(run.jobs).map(([name, job]) => ({ ...job, name })), [run.jobs]);
  const pick = (job: string): void => {
    setView({ job, attempt: null });
    revealPanel();
  };
  const wanted = search.toLowerCase();
  const listed = jobs.filter(
    ({ name, status }) =>
      `${name} ${statusWord(status)}`.toLowerCase().includes(wanted) && (!view.critical || path.has(name)),
  );
  const tools = (
    <>
      {jobs.length > MOST_WITHOUT_SEARCH && <SearchBox label="Name or status" value={search} onChange={setSearch} />}
      <Checkbox checked={Boolean(view.critical)} onChange={(on) => setView({ critical: on ? 1 : null })}>
        Path only
      </Checkbox>
    </>
  );
  return (
    <div className="columns main-side run">
      <div className="stack">
        <section className="card" aria-label="Graph">
          <FlowGraph
            jobs={shapes}
            faceOf={(name) => faceOf(run.jobs[name] as JobView, name === selected?.name)}
            onPick={pick}
            focus={selected?.name}
            path={path}
            tallest={300}
          />
        </section>
        <Card title="Timeline" note="Thick bars are the critical path" actions={tools}>
          <Timeline
            run={run}
            names={listed.map(({ name }) => name)}
            path={path}
            selected={selected?.name}
            onPick={pick}
          />
        </Card>
      </div>
      {selected && <JobPanel key={selected.name} run={run} job={selected} />}
      <div className="stack">{children}</div>
    </div>
  );
}

function Run({ run }: { run: RunView }): ReactNode {
  const jobs = useMemo(() => jobsOf(run), [run]);
  const instance = usePages('listInstanceRuns', { run: run.id });
  const acts = usePages('listAudit', { run: run.id, limit: 10 }, false);
  const runs = instance.data?.map((other) => (other.id === run.id ? run : other)) ?? [];
  const latest = runs[0] ?? run;
  return (
    <Page
      title={run.flow}
      trail={[
        [run.project, to.project(run.project)],
        [run.flow, to.flow(run)],
        ['Runs', to.runs({ project: run.project, flow: run.flow })],
      ]}
      badge={<StatusBadge status={run.status} />}
      actions={
        <>
          {run.executionUrl && (
            <a href={run.executionUrl} target="_blank" rel="noreferrer" className="button quiet">
              Step Functions
              <ExternalLink />
            </a>
          )}
          <RunActions run={run} superseded={latest !== run} />
        </>
      }
    >
      {latest !== run && (
        <Notice>
          This instance has been restarted. <Link href={to.run(latest.id)}>Its latest run</Link> is{' '}
          <StatusBadge status={latest.status} plain />
        </Notice>
      )}
      <RunNotices run={run} jobs={jobs} />
      <RunFacts run={run} jobs={jobs} />
      <Jobs run={run} jobs={jobs}>
        {runs.length > 1 && (
          <Card title="Runs of this instance">
            <Paged pages={instance}>{() => <RunTable runs={runs} oneFlow narrow />}</Paged>
          </Card>
        )}
        <Card title="Who did what">
          <AuditTable pages={acts} oneRun />
        </Card>
      </Jobs>
    </Page>
  );
}

export function RunPage({ params: { run } }: { params: { run: string } }): ReactNode {
  const query = useRead('showRun', { run }, { every: ({ status }) => !isFinal(status) && LIVE });
  return <Loaded query={query}>{(data) => <Run key={data.id} run={data} />}</Loaded>;
}
