import { CalendarClock, Play } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';
import { type ApiError, call } from '../api/call.js';
import { useChange, useMay, useRead } from '../api/hooks.js';
import { useOnce } from '../api/use-once.js';
import { ScheduleDialog } from '../schedules/schedule-dialog.js';
import { to, useView } from '../shell/links.js';
import { ActionButton } from '../ui/dialog.js';
import { FormError } from '../ui/form.js';
import { Card, Page } from '../ui/layout.js';
import { Loaded, Notice } from '../ui/states.js';
import { JobSwitches } from './job-switches.js';
import {
  FailureActionField,
  type OptionProps,
  OverlapFields,
  RecipientFields,
  type RunOptions,
} from './option-fields.js';
import { declaredParams, type Flow, ParamFields, type Params } from './param-fields.js';

/** The names under which a refusal may point at one of the fields of `OptionCards`. */
export function optionFields(flow: Flow, { params }: RunOptions): string[] {
  const names = Object.keys({ ...declaredParams(flow), ...params });
  return [
    ...names,
    ...names.map((name) => `params.${name}`),
    'overlap',
    'notify.firstFailure',
    'notify.failure',
    'notify.success',
    'notify.missed',
  ];
}

export function OptionCards({ flow, ...fields }: OptionProps & { flow: Flow }): ReactNode {
  const { value, error, onChange } = fields;
  return (
    <>
      <JobSwitches flow={flow} disabled={value.disabled ?? []} onChange={(disabled) => onChange({ disabled })} />
      <div className="columns">
        <div className="stack">
          <Card title="Parameters">
            <div className="stack padded">
              <ParamFields
                flow={flow}
                value={value.params ?? {}}
                error={error}
                onChange={(params) => onChange({ params })}
              />
              <p className="muted">
                In a schedule, <code>{'{scheduled:yyyy-MM-dd}'}</code> stands for the date of each fire.
              </p>
            </div>
          </Card>
          <Card title="Recipients" note="Addresses, webhooks or SNS topics. They replace the flow’s own.">
            <div className="padded">
              <RecipientFields {...fields} />
            </div>
          </Card>
        </div>
        <Card title="Failure and overlap">
          <div className="stack padded">
            <FailureActionField {...fields} value={{ failureAction: value.failureAction ?? flow.failureAction }} />
            <OverlapFields {...fields} />
          </div>
        </Card>
      </div>
    </>
  );
}

function Execute({ flow, initial }: { flow: Flow; initial: RunOptions }): ReactNode {
  const [, navigate] = useLocation();
  const [options, setOptions] = useState<RunOptions>({ failureAction: flow.failureAction, ...initial });
  const [scheduling, setScheduling] = useState(false);
  const [error, setError] = useState<ApiError | null>(null);
  const of = { project: flow.project, flow: flow.name };
  const once = useOnce(options);
  const launch = useChange(
    () => call('launchRun', { ...of, ...options }, once),
    ({ id }) => navigate(to.run(id)),
  );
  const may = useMay('launchRun');
  const fields = optionFields(flow, options);
  return (
    <Page
      title="Execute Flow"
      trail={[
        ['Projects', '/projects'],
        [flow.project, to.project(flow.project)],
        [flow.name, to.flow(of)],
      ]}
      about={flow.description}
    >
      <form
        className="stack"
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          launch.mutate(undefined, { onError: setError });
        }}
      >
        {!may && <Notice>Your token’s role can look, but cannot launch or schedule.</Notice>}
        <OptionCards
          flow={flow}
          value={options}
          error={error}
          onChange={(changes) => setOptions({ ...options, ...changes })}
        />
        <div className="submit-bar">
          <FormError error={error} fields={fields} />
          <div className="row push">
            <ActionButton
              needs="saveSchedule"
              label="Schedule"
              icon={CalendarClock}
              onClick={() => setScheduling(true)}
            />
            <button type="submit" className="button primary" disabled={!may || launch.isPending}>
              <Play />
              Execute
            </button>
          </div>
        </div>
      </form>
      <ScheduleDialog
        flow={flow}
        options={options}
        open={scheduling}
        onClose={() => setScheduling(false)}
        onRefused={setError}
      />
    </Page>
  );
}

/** Starts from the options of an earlier run. */
function ExecuteLike({ flow, run }: { flow: Flow; run: string }): ReactNode {
  return (
    <Loaded query={useRead('showRun', { run })}>
      {({ params, failureAction, disabled }) => (
        <Execute flow={flow} initial={{ params: params as Params, failureAction, disabled }} />
      )}
    </Loaded>
  );
}

export function ExecutePage({ params: { project } }: { params: { project: string } }): ReactNode {
  const [{ flow: name = '', like }] = useView();
  return (
    <Loaded key={name} query={useRead('showFlow', { project, flow: name })}>
      {(flow) => (like ? <ExecuteLike flow={flow} run={like} /> : <Execute flow={flow} initial={{}} />)}
    </Loaded>
  );
}
