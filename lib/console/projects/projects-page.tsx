import { FolderOpen } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { usePages } from '../api/hooks.js';
import { to, useView } from '../shell/links.js';
import { SearchBox } from '../ui/form.js';
import { count } from '../ui/format.js';
import { Page } from '../ui/layout.js';
import { Empty } from '../ui/states.js';
import { Paged, Table } from '../ui/table.js';
import { Ago } from '../ui/time.js';
import { Upload } from './upload.js';

const MOST_FLOWS_NAMED = 6;

export const NO_PROJECTS = (
  <Empty icon={FolderOpen} title="There are no projects yet">
    Run <code>millrace deploy PATH</code>, or upload a zip of Azkaban files.
  </Empty>
);

function FlowLinks({ project, flows }: { project: string; flows: string[] }): ReactNode {
  return (
    <span className="pairs">
      {flows.slice(0, MOST_FLOWS_NAMED).map((flow) => (
        <Link key={flow} href={to.flow({ project, flow })} className="chip">
          {flow}
        </Link>
      ))}
      {flows.length > MOST_FLOWS_NAMED && <span className="muted">+{count(flows.length - MOST_FLOWS_NAMED)}</span>}
    </span>
  );
}

export function ProjectsPage(): ReactNode {
  const [{ q = '' }, setView] = useView();
  const projects = usePages('listProjects', { limit: 200 });
  const matches = (name: string): boolean => name.toLowerCase().includes(q.toLowerCase());
  return (
    <Page title="Projects" actions={<Upload />}>
      <div className="card">
        <div className="toolbar">
          <SearchBox label="Project or flow" value={q} onChange={(text) => setView({ q: text })} />
        </div>
        <Paged pages={projects}>
          {(all) => (
            <Table
              label="Projects"
              rows={all.filter(({ name, flows }) => matches(name) || flows.some(matches))}
              keyOf={({ name }) => name}
              empty={all.length === 0 ? NO_PROJECTS : <Empty title="No project or flow matches" />}
              columns={[
                {
                  title: 'Project',
                  cell: ({ name }) => (
                    <Link href={to.project(name)} className="strong">
                      {name}
                    </Link>
                  ),
                },
                {
                  title: 'Flows',
                  look: 'wide',
                  cell: ({ name, flows }) => (
                    <FlowLinks project={name} flows={matches(name) ? flows : flows.filter(matches)} />
                  ),
                },
                { title: 'Version', look: 'minor end', cell: ({ version }) => version },
                { title: 'Deployed by', look: 'minor', cell: ({ registeredBy }) => registeredBy },
                { title: 'Deployed', look: 'end', cell: ({ registeredAt }) => <Ago at={registeredAt} /> },
              ]}
            />
          )}
        </Paged>
      </div>
    </Page>
  );
}
