import { type ReactNode, useState } from 'react';
import type { Notify, Overlap, ScheduleOptions } from '../../model/schedule-spec.js';
import type { FailureAction } from '../../model/status.js';
import type { ApiError } from '../api/call.js';
import { type Choice, Choices, errorAt, SelectField, TextField } from '../ui/form.js';

/** What a launch and a schedule share. */
export type RunOptions = Pick<
  ScheduleOptions,
  'params' | 'failureAction' | 'disabled' | 'overlap' | 'pipelineLevel' | 'notify'
>;

export interface OptionProps {
  value: RunOptions;
  error: ApiError | null;
  onChange(changes: RunOptions): void;
}

export const FAILURE_ACTIONS: Record<FailureAction, [title: string, about: string]> = {
  finishCurrent: ['Finish current running', 'Jobs that are running finish. Nothing new starts.'],
  cancelImmediately: ['Cancel all', 'Jobs that are running are killed at once, and the rest are cancelled.'],
  finishPossible: ['Finish all possible', 'Every job that does not depend on the failed one still runs.'],
};

export function FailureActionField({ value, onChange }: OptionProps): ReactNode {
  const choices = Object.entries(FAILURE_ACTIONS).map(
    ([action, [title, about]]): Choice<FailureAction> => [
      action as FailureAction,
      <>
        {title} <code className="chip">{action}</code>
      </>,
      about,
    ],
  );
  return (
    <Choices
      label="When a job fails"
      value={value.failureAction}
      choices={choices}
      onChange={(failureAction) => onChange({ failureAction })}
    />
  );
}

export const OVERLAPS: Record<Overlap, string> = {
  skip: 'Skip this run',
  allow: 'Run alongside it',
  queue: 'Wait until it has ended',
  replace: 'Kill it, then run',
  pipeline: 'Follow it job by job',
};

export function OverlapFields({ value, error, onChange }: OptionProps): ReactNode {
  return (
    <>
      <SelectField<Overlap | ''>
        label="If the flow is already running"
        value={value.overlap ?? ''}
        error={errorAt(error, 'overlap')}
        options={[
          ['', 'Default: a launch runs, a schedule skips'],
          ...(Object.entries(OVERLAPS) as [Overlap, string][]),
        ]}
        onChange={(overlap) => onChange({ overlap: overlap || undefined, pipelineLevel: undefined })}
      />
      {value.overlap === 'pipeline' && (
        <SelectField
          label="Each job waits for"
          value={String(value.pipelineLevel ?? 1)}
          options={[
            ['1', 'The same job in the earlier run'],
            ['2', 'The same job and its children'],
            ['3', 'The whole earlier run'],
          ]}
          onChange={(level) => onChange({ pipelineLevel: Number(level) as 1 | 2 | 3 })}
        />
      )}
    </>
  );
}

export const OCCASIONS: Record<keyof Notify, string> = {
  firstFailure: 'On the first failure',
  failure: 'On failure',
  success: 'On success',
  missed: 'On a missed fire or deadline',
};

export function RecipientFields({ value: { notify }, error, onChange }: OptionProps): ReactNode {
  // What is typed is kept apart from the lists, which have no place for a comma that was only just typed.
  const [typed, setTyped] = useState<Partial<Record<keyof Notify, string>>>({});
  const type = (occasion: keyof Notify, text: string): void => {
    setTyped({ ...typed, [occasion]: text });
    const list = text.split(/[\s,;]+/).filter(Boolean);
    const next = { ...notify, [occasion]: list.length > 0 ? list : undefined };
    onChange({ notify: Object.values(next).some(Boolean) ? next : undefined });
  };
  return (
    <div className="fields">
      {(Object.keys(OCCASIONS) as (keyof Notify)[]).map((occasion) => (
        <TextField
          key={occasion}
          label={OCCASIONS[occasion]}
          value={typed[occasion] ?? notify?.[occasion]?.join(', ') ?? ''}
          error={errorAt(error, `notify.${occasion}`)}
          onChange={(text) => type(occasion, text)}
        />
      ))}
    </div>
  );
}
