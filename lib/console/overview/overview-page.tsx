import { CircleCheck, Moon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Output } from '../api/call.js';
import { CALM, useRead } from '../api/hooks.js';
import { NO_PROJECTS } from '../projects/projects-page.js';
import { FlowName, RunTable } from '../run/run-table.js';
import { NO_RUNS } from '../run/runs-page.js';
import { to } from '../shell/links.js';
import { count } from '../ui/format.js';
import { Card, Page } from '../ui/layout.js';
import { Empty, Loaded } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { Ago, Elapsed } from '../ui/time.js';
import { Pairs } from '../ui/values.js';
import { Timetable } from './timetable.js';

type Overview = Output<'showOverview'>;

function Failing({ failing: { items, total } }: Pick<Overview, 'failing'>): ReactNode {
  return (
    <Card
      title="Failing"
      note={total > 0 && `${count(total)} not yet restarted`}
      actions={<Link href={to.runs({ show: 'failed' })}>All failures</Link>}
    >
      {total === 0 && <Empty icon={CircleCheck} title="Nothing is failing" />}
      <ul className="items">
        {items.map((run) => (
          <li key={run.id}>
            <div className="row">
              <StatusBadge status={run.status} plain />
              <FlowName of={run} href={to.run(run.id)} />
              <Pairs of={run.params} most={2} />
              <span className="muted push">
                <Ago at={run.endedAt ?? run.launchedAt} />
              </span>
            </div>
            {run.failedJobs.slice(0, 2).map(({ job, error }) => (
              <div key={job} className="clamp muted">
                <Link href={to.run(run.id, { job })} className="strong">
                  {job}
                </Link>{' '}
                {error && `${error.code}: ${error.message}`}
              </div>
            ))}
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Running({ running: { items, total } }: Pick<Overview, 'running'>): ReactNode {
  return (
    <Card
      title="Running"
      note={total > 0 && count(total)}
      actions={<Link href={to.runs({ show: 'unfinished' })}>All unfinished</Link>}
    >
      {total === 0 && <Empty icon={Moon} title="Nothing is running" />}
      <ul className="items">
        {items.map((run) => (
          <li key={run.id} className="row">
            <StatusBadge status={run.status} plain />
            <FlowName of={run} href={to.run(run.id)} />
            <Pairs of={run.params} most={2} />
            <span className="muted push">
              <Elapsed of={run} />
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Latest(): ReactNode {
  return (
    <Card title="Latest runs" actions={<Link href="/runs">All runs</Link>}>
      <Loaded query={useRead('listRuns', { limit: 10 }, { every: CALM })}>
        {({ items }) => <RunTable runs={items} empty={NO_RUNS} />}
      </Loaded>
    </Card>
  );
}

export function OverviewPage(): ReactNode {
  const overview = useRead('showOverview', { limit: 8 }, { every: CALM });
  const bare =
    useRead('listProjects', { limit: 1 }, { every: ({ items }) => items.length === 0 && CALM }).data?.items.length ===
    0;
  return (
    <Page title="Overview">
      {bare ? (
        <div className="card">{NO_PROJECTS}</div>
      ) : (
        <Loaded query={overview}>
          {({ failing, running }) => (
            <div className="columns main-side">
              <div className="stack">
                <Failing failing={failing} />
                <Running running={running} />
              </div>
              <div className="stack">
                <Timetable />
              </div>
            </div>
          )}
        </Loaded>
      )}
      {!bare && <Latest />}
    </Page>
  );
}
