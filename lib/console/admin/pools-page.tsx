import { CircleAlert, CircleDashed, CirclePause, LoaderCircle, Server } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { ItemOf } from '../api/call.js';
import { CALM, useRead } from '../api/hooks.js';
import { RunLink } from '../run/run-table.js';
import { to } from '../shell/links.js';
import { count, counted } from '../ui/format.js';
import { Card, Page } from '../ui/layout.js';
import { Empty, Loaded, Notice } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { Ago, Elapsed } from '../ui/time.js';

type Pool = ItemOf<'listPools'>;
type Worker = Pool['workers'][number];

const LOOKS = {
  IDLE: ['Idle', 'idle', CircleDashed],
  BUSY: ['Busy', 'busy', LoaderCircle],
  DRAINING: ['Draining', 'warn', CirclePause],
  LOST: ['Lost', 'bad', CircleAlert],
} as const;

const percent = (share: number): string => `${Math.round(100 * share)}%`;

function State({ status }: Worker): ReactNode {
  const [word, tone, Icon] = LOOKS[status];
  return (
    <span className={`status ${tone}`}>
      <Icon />
      {word}
    </span>
  );
}

function Work({ running, barred }: Worker): ReactNode {
  return (
    <ul>
      {running.map(({ run, job, startedAt }) => (
        <li key={`${run} ${job} ${startedAt}`}>
          <Link href={to.run(run, { job })} className="strong">
            {job}
          </Link>{' '}
          <span className="muted">
            for <Elapsed of={{ startedAt, endedAt: null }} />
          </span>
        </li>
      ))}
      {barred.map(({ run, message }) => (
        <li key={run} className="toned warn">
          Cannot serve <RunLink run={run} />: {message}
        </li>
      ))}
    </ul>
  );
}

function PoolCard({ pool: { name, spot, waiting, slots, busy, workers } }: { pool: Pool }): ReactNode {
  const note = `${count(busy)} of ${counted(slots, 'slot')} busy · ${count(waiting)} waiting${spot ? ' · Spot capacity' : ''}`;
  return (
    <Card title={name} note={note}>
      {waiting > 0 && slots === 0 && <Notice tone="warn">Work is waiting, and no worker is taking any.</Notice>}
      <Table
        label={`Workers of ${name}`}
        rows={workers}
        keyOf={(worker) => `${worker.name} ${worker.startedAt}`}
        empty={
          <Empty icon={Server} title="No worker is listening">
            <code>millrace worker</code> starts one.
          </Empty>
        }
        columns={[
          { title: 'Worker', cell: (worker) => <strong>{worker.name}</strong> },
          { title: 'Status', cell: (worker) => <State {...worker} /> },
          { title: 'Jobs', look: 'wide', cell: (worker) => <Work {...worker} /> },
          { title: 'Slots', look: 'minor end', cell: (worker) => `${worker.running.length} of ${worker.slots}` },
          { title: 'Load', look: 'minor end', cell: ({ cpu }) => percent(cpu) },
          { title: 'Memory', look: 'minor end', cell: ({ memory }) => percent(memory) },
          { title: 'Last seen', look: 'end', cell: ({ seenAt }) => <Ago at={seenAt} /> },
        ]}
      />
    </Card>
  );
}

export function PoolsPage(): ReactNode {
  return (
    <Page title="Pools" about="Workers for long jobs, and for jobs that need your own tools.">
      <Loaded query={useRead('listPools', {}, { every: CALM })}>
        {({ items, local }) =>
          items.length > 0 ? (
            items.map((pool) => <PoolCard key={pool.name} pool={pool} />)
          ) : (
            <div className="card">
              <Empty icon={Server} title="There are no pools">
                {local ? (
                  'In local mode, a job that names a pool runs on this machine.'
                ) : (
                  <>
                    Add one to the stack with <code>addPool(name)</code>.
                  </>
                )}
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
