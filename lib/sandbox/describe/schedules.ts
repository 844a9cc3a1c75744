import { fillParams } from '../../model/cron/template.js';
import { nextTime, timingOf } from '../../model/cron/timing.js';
import { type Problem, problemAt, Refusal } from '../../model/errors.js';
import { isObject } from '../../model/json.js';
import { resolveParams } from '../../model/params.js';
import type { ScheduleSpec } from '../../model/schedule-spec.js';
import type { FlowSpec } from '../../model/spec.js';
import type { FlowDeclaration } from '../../sdk/flow.js';
import { params as checkParams } from '../entries/params.js';
import type { EntryScope } from '../entries/scope.js';
import { OptionReader } from './options.js';

/* Writes the SDK's shorthands out. What is still wrong afterwards is left as it is, for the spec's check to name. */

const PLAIN_OPTIONS = [
  ...['cron', 'every', 'at', 'timezone', 'start', 'end', 'params', 'failureAction'],
  ...['overlap', 'pipelineLevel', 'catchUp', 'calendar', 'onHoliday', 'deadline'],
];

function listOf(value: unknown, each: (item: unknown) => unknown = (item) => item): unknown[] | undefined {
  return value === undefined ? undefined : (Array.isArray(value) ? value : [value]).map(each);
}

function nameOf(named: unknown): unknown {
  return isObject(named) ? named.name : named;
}

export function describeAlerts(options: OptionReader): Pick<FlowSpec, 'notify' | 'sla'> {
  const notify = options.value('notify');
  const lists = isObject(notify) ? Object.entries(notify) : [['failure', notify]];
  const rule = (sla: unknown): unknown => (isObject(sla) ? { ...sla, job: nameOf(sla.job), to: listOf(sla.to) } : sla);
  return {
    notify: notify === undefined ? undefined : Object.fromEntries(lists.map(([event, to]) => [event, listOf(to)])),
    sla: listOf(options.value('sla'), rule) as FlowSpec['sla'],
  };
}

export function describeSchedules(
  { locate }: EntryScope,
  flow: FlowDeclaration,
  problems: Problem[],
): FlowSpec['schedules'] {
  if (flow.schedules.length === 0) return undefined;
  return flow.schedules.map(({ name, options: given, origin }) => {
    const source = locate(origin);
    const options = new OptionReader(given, (message) =>
      problems.push(problemAt(source, `Schedule "${name}": ${message}`)),
    );
    const upstream = (other: unknown): unknown =>
      isObject(other) && 'flow' in other ? other : { flow: nameOf(other) };
    const schedule = {
      name,
      ...Object.fromEntries(PLAIN_OPTIONS.map((option) => [option, options.value(option)])),
      after: listOf(options.value('after'), upstream),
      disabled: listOf(options.value('disabled'), nameOf),
      ...describeAlerts(options),
      source,
    };
    options.refuseOthers();
    return schedule as ScheduleSpec;
  });
}

/** Tries each schedule's parameters on its next fire, so that a fault shows at the deploy and not in the night. */
export async function scheduleParamProblems(scope: EntryScope, flow: FlowSpec): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const schedule of flow.schedules ?? []) {
    try {
      const timing = timingOf(schedule);
      const params = fillParams(schedule.params ?? {}, nextTime(timing, Date.now()) ?? Date.now(), timing.zone);
      await resolveParams(flow, params, () => checkParams(scope, { flow: flow.name, params }));
    } catch (error) {
      // The spec's own check names every other fault of a schedule.
      if (!(error instanceof Refusal && error.code === 'InvalidParameters')) continue;
      for (const { message } of error.details.problems ?? [])
        problems.push(problemAt(schedule.source, `Schedule "${schedule.name}": ${message}`));
    }
  }
  return problems;
}
