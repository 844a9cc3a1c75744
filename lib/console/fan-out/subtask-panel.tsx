import { CircleStop, RotateCw, X } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { IN_DOUBT } from '../../model/errors.js';
import { isFinal } from '../../model/status.js';
import type { Output } from '../api/call.js';
import { LIVE, useRead } from '../api/hooks.js';
import { LogView } from '../run/log-view.js';
import { useView } from '../shell/links.js';
import { AttemptItem } from '../ui/attempt-item.js';
import { saveFile } from '../ui/format.js';
import { Card, Facts, revealPanel, Scroller, Tabs } from '../ui/layout.js';
import { Empty, Loaded } from '../ui/states.js';
import { StatusBadge } from '../ui/status.js';
import { Elapsed, Time } from '../ui/time.js';
import { CopyButton, Failure, Json, Pairs } from '../ui/values.js';
import { type FanOutRef, SubtaskAction } from './subtask-action.js';

type Subtask = Output<'showSubtask'>;

function Actions({ of, subtask: { id, status, error } }: { of: FanOutRef; subtask: Subtask }): ReactNode {
  // Its key keeps an open dialog from turning into that of another action when the subtask ends.
  if (!isFinal(status)) return <SubtaskAction key="stop" kind="stop" of={of} id={id} label="Stop" icon={CircleStop} />;
  const warning =
    status === 'SUCCEEDED'
      ? 'It has succeeded, so its work will be done a second time.'
      : error?.code === IN_DOUBT
        ? 'Its worker died, so its work may have been done already.'
        : undefined;
  return (
    <>
      {status !== 'SUCCEEDED' && <SubtaskAction kind="mark" of={of} id={id} label="Mark succeeded" look="quiet" />}
      <SubtaskAction kind="rerun" of={of} id={id} label="Rerun" icon={RotateCw} warning={warning} />
    </>
  );
}

function Trace({ run, id }: { run: string; id: string }): ReactNode {
  const url = useRead('showTraceLink', { run, trace: id }).data?.url;
  const short = <code title={id}>{id.slice(0, 12)}…</code>;
  return (
    <span className="row tight">
      {url ? (
        <a href={url} target="_blank" rel="noreferrer">
          {short}
        </a>
      ) : (
        short
      )}
      <CopyButton text={id} label="Copy the trace id" />
    </span>
  );
}

function History({ subtask }: { subtask: Subtask }): ReactNode {
  if (subtask.history.length === 0) return <Empty title="It has made no attempt" />;
  return (
    <ol className="items">
      {subtask.history.toReversed().map((one) => (
        <AttemptItem key={`${one.startedAt} ${one.endedAt} ${one.status}`} of={one}>
          <StatusBadge status={one.status} plain />
          {one.worker !== null && <span className="muted">worker {one.worker}</span>}
        </AttemptItem>
      ))}
    </ol>
  );
}

function Details({ of, subtask }: { of: FanOutRef; subtask: Subtask }): ReactNode {
  const [{ tab = 'log' }, setView] = useView();
  const { id, labels, status, startedAt, worker, outputFile, traceId, error, log } = subtask;
  return (
    <>
      <div className="stack panel-about">
        {Object.keys(labels).length > 0 && <Pairs of={labels} />}
        <Facts
          of={{
            Started: startedAt && <Time at={startedAt} />,
            Took: startedAt && <Elapsed of={subtask} />,
            Attempts: subtask.attempts,
            Succeeded: subtask.markedSucceeded && 'Marked by hand',
            Worker: worker,
            Trace: traceId && <Trace run={of.run} id={traceId} />,
            'Output file': outputFile && <code>{outputFile}</code>,
          }}
        />
        {error && <Failure error={error} />}
      </div>
      <Tabs
        label="About the subtask"
        current={tab}
        onChange={(key) => setView({ tab: key })}
        tabs={[
          ['log', 'Log'],
          ['item', 'Item'],
          ['result', 'Result'],
          ['attempts', 'Attempts'],
        ]}
      />
      {tab === 'log' ? (
        <LogView
          text={log}
          live={!isFinal(status)}
          onDownload={() => saveFile(`${of.run}-${of.job}-${id}.log`, [log])}
        />
      ) : (
        <Scroller label={tab}>
          {tab === 'attempts' ? (
            <History subtask={subtask} />
          ) : (
            <div className="padded">
              <Json value={(tab === 'item' ? subtask.item : subtask.result) ?? null} />
            </div>
          )}
        </Scroller>
      )}
    </>
  );
}

export function SubtaskPanel({ of, id }: { of: FanOutRef; id: string }): ReactNode {
  const [, setView] = useView();
  const query = useRead('showSubtask', { ...of, id }, { every: ({ status }) => !isFinal(status) && LIVE });
  useEffect(revealPanel, []);
  const actions = (
    <>
      {query.data && <Actions of={of} subtask={query.data} />}
      <button
        type="button"
        className="button quiet icon"
        aria-label="Close the subtask"
        onClick={() => setView({ id: null })}
      >
        <X />
      </button>
    </>
  );
  return (
    <Card
      className="panel"
      title={id}
      note={query.data && <StatusBadge status={query.data.status} />}
      actions={actions}
    >
      <Loaded query={query}>{(subtask) => <Details of={of} subtask={subtask} />}</Loaded>
    </Card>
  );
}
