import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { RunStatus } from '../../model/status.js';
import { usePages, useRead } from '../api/hooks.js';
import { useView } from '../shell/links.js';
import { Page, Tabs } from '../ui/layout.js';
import { Empty } from '../ui/states.js';
import { Paged } from '../ui/table.js';
import { RunTable } from './run-table.js';

const FILTERS: Record<string, [string, { status?: RunStatus[]; unfinished?: boolean }]> = {
  '': ['All', {}],
  unfinished: ['Unfinished', { unfinished: true }],
  failed: ['Failed', { status: ['FAILED'] }],
  killed: ['Killed', { status: ['KILLED'] }],
  succeeded: ['Succeeded', { status: ['SUCCEEDED'] }],
};

export const NO_RUNS = (
  <Empty title="Nothing has run yet">
    Pick a flow in <Link href="/projects">Projects</Link> and execute it.
  </Empty>
);

interface PickerProps {
  all: string;
  names: string[];
  value: string | undefined;
  onChange(value: string): void;
}

function Picker({ all, names, value = '', onChange }: PickerProps): ReactNode {
  return (
    <select aria-label={all} className="picker" value={value} onChange={(event) => onChange(event.target.value)}>
      {[...new Set(['', ...names, value])].map((name) => (
        <option key={name} value={name}>
          {name || all}
        </option>
      ))}
    </select>
  );
}

export function RunsPage(): ReactNode {
  const [{ project, flow, show = '' }, setView] = useView();
  const projects = useRead('listProjects', { limit: 200 }).data?.items ?? [];
  const runs = usePages('listRuns', { project, flow, limit: 50, ...FILTERS[show]?.[1] });
  const flows = projects.find(({ name }) => name === project)?.flows ?? [];
  const empty = project || show ? <Empty title="No run matches" /> : NO_RUNS;
  return (
    <Page title="Runs">
      <div className="card">
        <div className="toolbar">
          <Tabs
            look="segments"
            label="Status"
            current={show}
            tabs={Object.entries(FILTERS).map(([key, [label]]) => [key, label])}
            onChange={(key) => setView({ show: key })}
          />
          <Picker
            all="All projects"
            names={projects.map(({ name }) => name)}
            value={project}
            onChange={(name) => setView({ project: name, flow: null })}
          />
          {project && (
            <Picker all="All flows" names={flows} value={flow} onChange={(name) => setView({ flow: name })} />
          )}
        </div>
        <Paged pages={runs}>{(rows) => <RunTable runs={rows} empty={empty} />}</Paged>
      </div>
    </Page>
  );
}
