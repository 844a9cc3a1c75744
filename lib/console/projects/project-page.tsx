import { Play } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { ProjectView } from '../../api/views/project.js';
import { AuditTable } from '../admin/audit-page.js';
import { call } from '../api/call.js';
import { CALM, usePages, useRead } from '../api/hooks.js';
import { to, useView } from '../shell/links.js';
import { Action, ActionButton } from '../ui/dialog.js';
import { SearchBox } from '../ui/form.js';
import { count } from '../ui/format.js';
import { Page, Tabs } from '../ui/layout.js';
import { Empty, Loaded } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { Paged, Table } from '../ui/table.js';
import { Ago, Time } from '../ui/time.js';
import { Notifications } from './notifications.js';
import { Upload } from './upload.js';

function Flows({ project }: { project: string }): ReactNode {
  const [, navigate] = useLocation();
  const [{ q = '' }, setView] = useView();
  const flows = usePages('listFlows', { project });
  return (
    <>
      <div className="toolbar">
        <SearchBox label="Flow" value={q} onChange={(text) => setView({ q: text })} />
      </div>
      <Paged pages={flows}>
        {(all) => (
          <Table
            label="Flows"
            rows={all.filter(({ name }) => name.toLowerCase().includes(q.toLowerCase()))}
            keyOf={({ name }) => name}
            empty={<Empty title={q ? 'No flow matches' : 'This project has no flows'} />}
            columns={[
              {
                title: 'Flow',
                look: 'wide',
                cell: ({ name: flow, description }) => (
                  <>
                    <Link href={to.flow({ project, flow })} className="strong">
                      {flow}
                    </Link>
                    <div className="muted">{description}</div>
                  </>
                ),
              },
              { title: 'Jobs', look: 'minor end', cell: ({ jobs }) => count(jobs) },
              {
                title: 'Latest run',
                cell: ({ latestRun: run }) =>
                  run ? (
                    <Link href={to.run(run.id)}>
                      <StatusBadge status={run.status} plain />
                    </Link>
                  ) : (
                    <span className="muted">Never run</span>
                  ),
              },
              { title: 'Launched', look: 'minor', cell: ({ latestRun }) => <Ago at={latestRun?.launchedAt ?? null} /> },
              {
                title: 'Actions',
                look: 'minor end',
                cell: ({ name: flow }) => (
                  <div className="row">
                    <ActionButton
                      needs="launchRun"
                      label="Execute Flow"
                      icon={Play}
                      onClick={() => navigate(to.execute({ project, flow }))}
                    />
                  </div>
                ),
              },
            ]}
          />
        )}
      </Paged>
    </>
  );
}

function Versions({ project }: { project: ProjectView }): ReactNode {
  return (
    <Paged pages={usePages('listVersions', { project: project.name }, false)}>
      {(versions) => (
        <Table
          label="Versions"
          rows={versions}
          keyOf={({ version }) => version}
          columns={[
            {
              title: 'Version',
              cell: ({ version }) => (
                <>
                  {version} {version === project.version && <span className="chip">current</span>}
                </>
              ),
            },
            { title: 'Deployed', cell: ({ registeredAt }) => <Time at={registeredAt} /> },
            { title: 'By', cell: ({ registeredBy }) => registeredBy },
            { title: 'Flows', look: 'end', cell: ({ flows }) => count(flows.length) },
            {
              title: 'SHA-256',
              look: 'minor wide',
              cell: ({ bundle }) => <code title={bundle}>{bundle.slice(0, 12)}</code>,
            },
          ]}
        />
      )}
    </Paged>
  );
}

function Activity({ project }: { project: string }): ReactNode {
  return <AuditTable pages={usePages('listAudit', { project })} />;
}

function DeleteProject({ project }: { project: string }): ReactNode {
  const [, navigate] = useLocation();
  return (
    <Action
      needs="deleteProject"
      label="Delete"
      look="quiet"
      danger
      question={`Delete ${project}?`}
      act={() => call('deleteProject', { project })}
      done={() => navigate('/projects')}
    >
      <p>Its flows and schedules go, so nothing of it will run again. The history of its runs stays.</p>
    </Action>
  );
}

export function ProjectPage({ params: { project: name } }: { params: { project: string } }): ReactNode {
  const [{ tab = 'flows' }, setView] = useView();
  return (
    <Loaded query={useRead('showProject', { project: name }, { every: CALM })}>
      {(project) => (
        <Page
          title={name}
          trail={[['Projects', '/projects']]}
          about={
            <>
              Version {project.version}, deployed by {project.registeredBy} <Ago at={project.registeredAt} />.
              {project.owner === 'cdk' && ' A CDK stack owns it.'}
            </>
          }
          actions={
            <>
              {project.owner === 'api' && <DeleteProject project={name} />}
              <Link href={to.runs({ project: name })} className="button">
                Runs
              </Link>
              {project.owner === 'api' && <Upload project={name} />}
            </>
          }
        >
          <div className="card">
            <Tabs
              label="About the project"
              current={tab}
              onChange={(key) => setView({ tab: key })}
              tabs={[
                ['flows', 'Flows'],
                ['versions', 'Versions'],
                ['notifications', 'Notifications'],
                ['activity', 'Activity'],
              ]}
            />
            {tab === 'flows' && <Flows project={name} />}
            {tab === 'versions' && <Versions project={project} />}
            {tab === 'notifications' && <Notifications project={name} />}
            {tab === 'activity' && <Activity project={name} />}
          </div>
        </Page>
      )}
    </Loaded>
  );
}
