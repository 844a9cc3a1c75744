import { CircleStop, Pause, Play, RotateCcw, RotateCw } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';
import type { RunView } from '../../api/views/run.js';
import { isFinal } from '../../model/status.js';
import { call } from '../api/call.js';
import { to, useView } from '../shell/links.js';
import { Action, ActionButton } from '../ui/dialog.js';
import { Choices, TextField } from '../ui/form.js';
import { RestartDialog } from './restart-dialog.js';

type Manner = 'kill' | 'stop' | 'force';

function Kill({ run }: { run: RunView }): ReactNode {
  const [manner, setManner] = useState<Manner>('kill');
  const act = () =>
    manner === 'stop' ? call('stopRun', { run: run.id }) : call('killRun', { run: run.id, force: manner === 'force' });
  return (
    <Action needs="killRun" label="Kill" icon={CircleStop} danger question={`Kill this run of ${run.flow}?`} act={act}>
      <Choices
        label="How"
        value={manner}
        onChange={setManner}
        choices={[
          ['kill', 'At once', 'Running jobs are stopped and the rest are cancelled. Clean-up jobs still run.'],
          ['stop', 'Gracefully', 'Nothing new starts. Running jobs finish, or stop where they can save their place.'],
          ['force', 'At once, clean-up too', 'Everything is stopped, and no clean-up job runs.'],
        ]}
      />
      <p className="muted">You can restart it afterwards. Jobs that have succeeded are not repeated.</p>
    </Action>
  );
}

function LiveActions({ run }: { run: RunView }): ReactNode {
  const input = { run: run.id };
  const stopping = run.status === 'KILLING';
  const failing = Object.values(run.jobs).some(({ status }) => status === 'FAILED');
  return (
    <>
      {failing && !stopping && (
        <Action
          needs="retryRun"
          label="Retry failed jobs"
          icon={RotateCw}
          question="Retry the failed jobs?"
          act={() => call('retryRun', input)}
        >
          <p>Each failed job gets another attempt, and the jobs that its failure cancelled are reopened.</p>
        </Action>
      )}
      {run.status === 'PAUSED' ? (
        <Action
          key="resume"
          needs="resumeRun"
          label="Resume"
          icon={Play}
          look="primary"
          act={() => call('resumeRun', input)}
        />
      ) : (
        !stopping && <Action needs="pauseRun" label="Pause" icon={Pause} act={() => call('pauseRun', input)} />
      )}
      <Kill run={run} />
    </>
  );
}

function Abandon({ run }: { run: RunView }): ReactNode {
  const [reason, setReason] = useState('');
  const act = () => call('abandonRun', { run: run.id, reason: reason || undefined });
  return (
    <Action needs="abandonRun" label="Abandon" look="quiet" danger question="Abandon this instance?" act={act}>
      <p>It can never be launched or restarted again. This cannot be undone.</p>
      <TextField label="Reason" note="optional" value={reason} onChange={setReason} />
    </Action>
  );
}

/** `superseded` says that the run's instance has a later run, which is the one to act on. */
export function RunActions({ run, superseded }: { run: RunView; superseded: boolean }): ReactNode {
  const [, navigate] = useLocation();
  const [{ restart, from }, setView] = useView();
  if (!isFinal(run.status)) return <LiveActions run={run} />;
  const restartable = run.status !== 'SUCCEEDED' && !superseded && !run.abandoned;
  return (
    <>
      {restartable && <Abandon run={run} />}
      <ActionButton
        needs="launchRun"
        label="Execute again"
        icon={Play}
        onClick={() => navigate(to.execute(run, { like: run.id }))}
      />
      {restartable && (
        <ActionButton
          needs="restartRun"
          label="Restart"
          icon={RotateCcw}
          look="primary"
          onClick={() => setView({ restart: 1 })}
        />
      )}
      {restart && <RestartDialog run={run} from={from} onClose={() => setView({ restart: null, from: null })} />}
    </>
  );
}
