import { type ReactNode, useState } from 'react';
import { Link, useLocation } from 'wouter';
import type { ScheduleOptions } from '../../model/schedule-spec.js';
import { call } from '../api/call.js';
import { useChange, useRead } from '../api/hooks.js';
import { OptionCards, optionFields } from '../launch/execute-page.js';
import type { Flow } from '../launch/param-fields.js';
import { to, useView } from '../shell/links.js';
import { FormError } from '../ui/form.js';
import { Card, Page } from '../ui/layout.js';
import { Loaded } from '../ui/states.js';
import type { Schedule } from './schedule-table.js';
import { TIMING_FIELDS, TimingFields } from './timing-fields.js';

function Editor({ flow, schedule }: { flow: Flow; schedule: Schedule }): ReactNode {
  const [, navigate] = useLocation();
  // Only what was touched is sent, so the other options stay exactly as they are.
  const [changes, setChanges] = useState<ScheduleOptions>({});
  const [value, setValue] = useState<ScheduleOptions>(schedule.options);
  const change = (more: ScheduleOptions): void => {
    setChanges({ ...changes, ...more });
    setValue({ ...value, ...more });
  };
  const ref = { project: schedule.project, flow: schedule.flow, name: schedule.name };
  const unset = (Object.keys(changes) as (keyof ScheduleOptions)[]).filter((name) => changes[name] === undefined);
  const save = useChange(
    () => call('editSchedule', { ...ref, set: changes, unset }),
    () => navigate(to.schedule(ref)),
  );
  return (
    <Page
      title="Edit schedule"
      trail={[
        ['Schedules', '/schedules'],
        [`${ref.flow}: ${ref.name}`, to.schedule(ref)],
      ]}
    >
      <form
        className="stack"
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          save.mutate();
        }}
      >
        <Card title="When">
          <div className="stack padded narrow">
            <TimingFields value={value} error={save.error} onChange={change} />
          </div>
        </Card>
        <OptionCards flow={flow} value={value} error={save.error} onChange={change} />
        <div className="submit-bar">
          <FormError error={save.error} fields={[...TIMING_FIELDS, ...optionFields(flow, value)]} />
          <div className="row push">
            <Link href={to.schedule(ref)} className="button">
              Cancel
            </Link>
            <button type="submit" className="button primary" disabled={save.isPending}>
              Save schedule
            </button>
          </div>
        </div>
      </form>
    </Page>
  );
}

export function EditSchedulePage({ params: { project } }: { params: { project: string } }): ReactNode {
  const [{ flow: flowName = '', name = '' }] = useView();
  const flow = useRead('showFlow', { project, flow: flowName });
  const schedule = useRead('showSchedule', { project, flow: flowName, name });
  const fresh = { ...schedule, data: schedule.isFetchedAfterMount ? schedule.data : undefined };
  return (
    <Loaded query={flow}>
      {(graph) => <Loaded query={fresh}>{(saved) => <Editor flow={graph} schedule={saved} />}</Loaded>}
    </Loaded>
  );
}
