import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';
import type { ScheduleOptions } from '../../model/schedule-spec.js';
import { type ApiError, call } from '../api/call.js';
import { useChange, useRead } from '../api/hooks.js';
import type { RunOptions } from '../launch/option-fields.js';
import type { Flow } from '../launch/param-fields.js';
import { to } from '../shell/links.js';
import { Dialog } from '../ui/dialog.js';
import { errorAt, FormError, TextField } from '../ui/form.js';
import { LOCAL_ZONE } from '../ui/time.js';
import { SavedOptions } from './saved-options.js';
import { TIMING_FIELDS, TimingFields } from './timing-fields.js';

interface ScheduleDialogProps {
  flow: Flow;
  options: RunOptions;
  /** It keeps what was typed while it is closed, so that an option behind it can be mended. */
  open: boolean;
  onClose(): void;
  /** Tells the form behind, whose fields a refusal may concern. */
  onRefused(error: ApiError): void;
}

export function ScheduleDialog({ flow, options, open, onClose, onRefused }: ScheduleDialogProps): ReactNode {
  const [, navigate] = useLocation();
  const [name, setName] = useState('default');
  const [timing, setTiming] = useState<ScheduleOptions>({ cron: '0 0 2 ? * *', timezone: LOCAL_ZONE });
  const ref = { project: flow.project, flow: flow.name, name: name.trim() };
  const existing = useRead(
    'listSchedules',
    { project: ref.project, flow: ref.flow, limit: 100 },
    { enabled: open },
  ).data;
  const save = useChange(
    () => call('saveSchedule', { ...ref, ...options, ...timing }),
    () => navigate(to.schedule(ref)),
  );
  if (!open) return null;
  // Saving would replace the other one without a word.
  const taken = !save.isSuccess && existing?.items.some((other) => other.name === ref.name);
  return (
    <Dialog
      title={`Schedule ${flow.name}`}
      submit="Save schedule"
      blocked={!existing || taken || save.isPending}
      onSubmit={() => save.mutate(undefined, { onError: onRefused })}
      onClose={() => {
        save.reset();
        onClose();
      }}
    >
      <TextField
        label="Name"
        value={name}
        onChange={setName}
        error={
          taken
            ? 'This flow has a schedule of that name. Choose another, or edit that one.'
            : errorAt(save.error, 'name')
        }
      />
      <TimingFields value={timing} error={save.error} onChange={(changes) => setTiming({ ...timing, ...changes })} />
      <h3>Each fire runs with</h3>
      <SavedOptions options={options} />
      <FormError error={save.error} fields={['name', ...TIMING_FIELDS]} />
    </Dialog>
  );
}
