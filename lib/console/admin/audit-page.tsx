import { History } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { ItemOf } from '../api/call.js';
import { type Pages, usePages } from '../api/hooks.js';
import { RunLink } from '../run/run-table.js';
import { to, useView } from '../shell/links.js';
import { Page } from '../ui/layout.js';
import { Empty } from '../ui/states.js';
import { Paged, Table } from '../ui/table.js';
import { Time } from '../ui/time.js';
import { Pairs } from '../ui/values.js';

/** `{ params: { date } }` as `params.date`. */
function flattened(details: object, prefix = ''): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(details).flatMap(([name, value]) =>
      value?.constructor === Object ? Object.entries(flattened(value, `${prefix}${name}.`)) : [[prefix + name, value]],
    ),
  );
}

export function AuditTable({ pages, oneRun }: { pages: Pages<ItemOf<'listAudit'>>; oneRun?: boolean }): ReactNode {
  return (
    <Paged pages={pages}>
      {(records) => (
        <Table
          label="Who did what"
          rows={records}
          keyOf={({ id }) => id}
          empty={<Empty icon={History} title="Nothing has been done yet" />}
          columns={[
            { title: 'When', cell: ({ at }) => <Time at={at} /> },
            { title: 'Who', cell: ({ by }) => by },
            { title: 'What', cell: ({ action }) => <code>{action}</code> },
            !oneRun && {
              title: 'Project',
              cell: ({ project }) => project && <Link href={to.project(project)}>{project}</Link>,
            },
            !oneRun && { title: 'Run', cell: ({ run }) => run && <RunLink run={run} /> },
            { title: 'Details', look: 'wide', cell: ({ details }) => <Pairs of={flattened(details)} /> },
          ]}
        />
      )}
    </Paged>
  );
}

export function AuditPage(): ReactNode {
  const [{ project }] = useView();
  return (
    <Page title="Activity" about={`Who did what${project ? ` in ${project}` : ''}, newest first.`}>
      <div className="card">
        <AuditTable pages={usePages('listAudit', { project })} />
      </div>
    </Page>
  );
}
