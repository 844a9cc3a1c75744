import { Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { CALM, usePages, useRead } from '../api/hooks.js';
import { type Face, FlowGraph } from '../graph/flow-graph.js';
import { kindOf } from '../graph/kinds.js';
import type { Flow } from '../launch/param-fields.js';
import { RunTable } from '../run/run-table.js';
import { ScheduleTable } from '../schedules/schedule-table.js';
import { type FlowRef, to, useView } from '../shell/links.js';
import { ActionButton } from '../ui/dialog.js';
import { counted } from '../ui/format.js';
import { Card, Facts, Page } from '../ui/layout.js';
import { Empty, Loaded } from '../ui/states.js';
import { RunGrid } from './run-grid.js';

/** The grid's jobs times its runs, which bounds the size of its answer. */
const MOST_CELLS = 3000;
const RESTING = 30_000;

export function definedFace({ kind, retries, always, pool }: Flow['jobs'][number]): Face {
  const [word, Icon] = kindOf(kind);
  const traits = [word, always && 'clean-up', retries > 0 && `${retries + 1} tries`, pool];
  return { icon: <Icon className="muted" />, detail: traits.filter(Boolean).join(' · ') };
}

function Schedules({ of }: { of: FlowRef }): ReactNode {
  const schedules = usePages('listSchedules', of).data ?? [];
  return (
    schedules.length > 0 && (
      <Card title="Schedules">
        <ScheduleTable schedules={schedules} oneFlow />
      </Card>
    )
  );
}

function History({ flow }: { flow: Flow }): ReactNode {
  const of = { project: flow.project, flow: flow.name };
  const limit = Math.min(25, Math.max(5, Math.floor(MOST_CELLS / flow.jobs.length)));
  const runs = useRead(
    'listRuns',
    { ...of, jobs: true, limit },
    { every: ({ items }) => (items.every(({ endedAt }) => endedAt) ? RESTING : CALM) },
  );
  return (
    <Loaded query={runs}>
      {({ items }) =>
        items.length === 0 ? (
          <div className="card">
            <Empty title="This flow has not run yet" />
          </div>
        ) : (
          <>
            <Card title="Jobs by recent runs" note="Newest first">
              <RunGrid jobs={flow.jobs.map(({ name }) => name)} runs={items} />
            </Card>
            <Card title="Recent runs" actions={<Link href={to.runs(of)}>All runs</Link>}>
              <RunTable runs={items.slice(0, 10)} oneFlow />
            </Card>
          </>
        )
      }
    </Loaded>
  );
}

export function FlowPage({ params: { project } }: { params: { project: string } }): ReactNode {
  const [, navigate] = useLocation();
  const [{ flow: name = '' }] = useView();
  const of = { project, flow: name };
  return (
    <Loaded query={useRead('showFlow', of)}>
      {(flow) => {
        const jobs = new Map(flow.jobs.map((job) => [job.name, definedFace(job)]));
        return (
          <Page
            title={name}
            trail={[
              ['Projects', '/projects'],
              [project, to.project(project)],
            ]}
            about={flow.description}
            actions={
              <ActionButton
                needs="launchRun"
                label="Execute Flow"
                icon={Play}
                look="primary"
                onClick={() => navigate(to.execute(of))}
              />
            }
          >
            <section className="card" aria-label="Graph">
              <div className="toolbar summary">
                <Facts
                  of={{
                    Size: counted(flow.jobs.length, 'job'),
                    Version: flow.version,
                    'On failure': flow.failureAction,
                    'Identified by': flow.identity?.join(', '),
                    'Jobs at once': flow.maxParallel,
                    Source: flow.source && (
                      <code>{[flow.source.file, flow.source.line].filter(Boolean).join(':')}</code>
                    ),
                  }}
                />
              </div>
              <FlowGraph jobs={flow.jobs} faceOf={(job) => jobs.get(job) as Face} />
            </section>
            <Schedules of={of} />
            <History flow={flow} />
          </Page>
        );
      }}
    </Loaded>
  );
}
