import type { LucideIcon } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';
import { call } from '../api/call.js';
import { useChange, useRead } from '../api/hooks.js';
import { useOnce } from '../api/use-once.js';
import { to } from '../shell/links.js';
import { ActionButton, Dialog } from '../ui/dialog.js';
import { counted } from '../ui/format.js';
import { Loading, Notice, Refused } from '../ui/states.js';

export interface FanOutRef {
  run: string;
  job: string;
}

const KINDS = {
  rerun: { operation: 'rerunSubtasks', effect: 'will run again' },
  mark: { operation: 'markSubtasks', effect: 'will count as succeeded, without running' },
  stop: { operation: 'stopSubtasks', effect: 'will be stopped' },
} as const;

interface ActionProps {
  kind: keyof typeof KINDS;
  of: FanOutRef;
  /** Without it, every failed subtask is meant. */
  id?: string;
  label: string;
  icon?: LucideIcon;
  look?: 'primary' | 'quiet';
  warning?: string | undefined;
}

function Confirm({ kind, of, id, label, warning, onClose }: ActionProps & { onClose(): void }): ReactNode {
  const [, navigate] = useLocation();
  const { operation, effect } = KINDS[kind];
  const input = { ...of, ...(id === undefined ? { failed: true } : { ids: [id] }) };
  const preview = useRead(operation, { ...input, preview: true });
  const once = useOnce(input);
  const change = useChange(
    () => call(operation, input, once),
    ({ run }) => {
      onClose();
      if (run && run !== of.run) navigate(to.subtasks(run, of.job, { id }));
    },
  );
  const plan = preview.isFetching ? undefined : preview.data;
  return (
    <Dialog
      title={id === undefined ? `${label} subtasks?` : `${label}: ${id}`}
      submit={label}
      blocked={!plan || change.isPending}
      onSubmit={change.mutate}
      onClose={onClose}
    >
      {warning && <Notice tone="warn">{warning}</Notice>}
      {plan ? (
        <>
          <p>
            <strong>{counted(plan.subtasks, 'subtask')}</strong> {effect}. The others are left as they are.
          </p>
          {plan.jobs.length > 0 && (
            <p>
              Then these run again, {of.job} only for its reduce: <strong>{plan.jobs.join(', ')}</strong>.
            </p>
          )}
          {plan.run === null && (
            <p className="muted">This run has ended, so a new run of its instance does the work.</p>
          )}
        </>
      ) : (
        !preview.error && <Loading />
      )}
      <Refused error={change.error ?? preview.error} />
    </Dialog>
  );
}

/** A change to subtasks, which says what it would do before it does it. */
export function SubtaskAction(props: ActionProps): ReactNode {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <ActionButton {...props} needs={KINDS[props.kind].operation} onClick={() => setAsking(true)} />
      {asking && <Confirm {...props} onClose={() => setAsking(false)} />}
    </>
  );
}
