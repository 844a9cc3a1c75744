import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { call, type ItemOf } from '../api/call.js';
import { CALM, LIVE, useChange, usePages, useRead } from '../api/hooks.js';
import { to } from '../shell/links.js';
import { ActionButton, Dialog } from '../ui/dialog.js';
import { count } from '../ui/format.js';
import { Card, Scroller } from '../ui/layout.js';
import { Empty, Loaded, Loading, Refused } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { Elapsed } from '../ui/time.js';
import { Code } from '../ui/values.js';
import type { FanOutRef } from './subtask-action.js';

type Worker = ItemOf<'listWorkers'>;

const MOST_IN_FLIGHT = 5;

function Stack({ of, worker }: { of: FanOutRef; worker: Worker['worker'] }): ReactNode {
  const stack = useChange(() => call('showWorkerStack', { ...of, worker }));
  return (
    <>
      <ActionButton needs="showWorkerStack" label="Stack" look="quiet" onClick={stack.mutate} />
      {!stack.isIdle && (
        <Dialog title={`The stack of worker ${worker}`} onClose={stack.reset}>
          {stack.isPending && <Loading />}
          {stack.data && <Code text={stack.data.stack} />}
          <Refused error={stack.error} />
        </Dialog>
      )}
    </>
  );
}

function Printed({ of, worker }: { of: FanOutRef; worker: Worker['worker'] }): ReactNode {
  const [open, setOpen] = useState(false);
  const log = useRead('showWorkerLog', { ...of, worker }, { enabled: open, every: CALM });
  return (
    <>
      <ActionButton needs="showWorkerLog" label="Log" look="quiet" onClick={() => setOpen(true)} />
      {open && (
        <Dialog title={`What worker ${worker} printed outside any subtask`} onClose={() => setOpen(false)}>
          <Loaded query={log}>{({ text }) => (text ? <Code text={text} /> : <Empty title="Nothing" />)}</Loaded>
        </Dialog>
      )}
    </>
  );
}

function WorkerItem({
  of,
  worker: { worker, status, succeeded, failed, inFlight },
}: {
  of: FanOutRef;
  worker: Worker;
}): ReactNode {
  return (
    <li>
      <div className="row">
        <strong>Worker {worker}</strong>
        {status === 'RUNNING' ? (
          <StatusBadge status={status} plain />
        ) : (
          <span className={status === 'LOST' ? 'toned bad' : 'muted'}>{status === 'LOST' ? 'Lost' : 'Idle'}</span>
        )}
        <span className="push" />
        <span className="muted number minor">
          {count(succeeded)} succeeded, {count(failed)} failed
        </span>
        <Printed of={of} worker={worker} />
        {status === 'RUNNING' && <Stack of={of} worker={worker} />}
      </div>
      {inFlight.slice(0, MOST_IN_FLIGHT).map(({ id, startedAt, lastLine }) => (
        <div key={id} className="in-flight">
          <Link href={to.subtasks(of.run, of.job, { id })} className="mono clip">
            {id}
          </Link>
          <code className="clip muted">{lastLine}</code>
          <Elapsed of={{ startedAt, endedAt: null }} />
        </div>
      ))}
      {inFlight.length > MOST_IN_FLIGHT && (
        <span className="muted">and {count(inFlight.length - MOST_IN_FLIGHT)} more in flight</span>
      )}
    </li>
  );
}

export function Workers({ of }: { of: FanOutRef }): ReactNode {
  const workers = usePages('listWorkers', of, LIVE);
  return (
    <Card className="panel" title="Workers" note="What each is doing now">
      <Scroller label="List of workers">
        <Loaded query={workers}>
          {(all) =>
            all.length === 0 ? (
              <Empty title="No worker has started" />
            ) : (
              <ul className="items">
                {all.map((worker) => (
                  <WorkerItem key={worker.worker} of={of} worker={worker} />
                ))}
              </ul>
            )
          }
        </Loaded>
      </Scroller>
    </Card>
  );
}
