import { parseDuration } from '../../model/duration.js';
import { invalid } from '../../model/errors.js';
import { maskRecipient } from '../../model/recipients.js';
import { refOf } from '../../store/schedules.js';
import { editSchedule } from '../operations/schedules.js';
import { type Call, carryOut, type Endpoints, reading } from './call.js';
import { currentFlow } from './lookup.js';
import { readSla } from './options.js';
import { askedSchedule } from './schedules.js';

async function setSla(call: Call): Promise<object> {
  const schedule = await askedSchedule(call);
  const sla = readSla(call.params, 'settings');
  if (sla.length === 0)
    throw invalid(`SLA for schedule ${call.params.text('scheduleId')} must have at least one rule, as settings[0].`);
  await carryOut(call, editSchedule, { ...refOf(schedule), set: { sla } });
  return {};
}

async function slaInfo(call: Call): Promise<object> {
  const { project, flow, options } = await askedSchedule(call);
  const allJobNames = (await currentFlow(call, project, flow)).topLevel.map(({ name }) => name);
  const { sla = [] } = options;
  if (sla.length === 0) return { allJobNames };
  const slaEmails = [...new Set(sla.flatMap(({ to = [] }) => to.map(maskRecipient)))];
  const settings = sla.map(({ job = '', must, within, alert = true, kill }) => ({
    id: job,
    rule: must === 'succeed' ? 'SUCCESS' : 'FINISH',
    duration: `${(parseDuration(within) as number) / 60_000}m`,
    actions: [...(alert ? ['EMAIL'] : []), ...(kill ? ['KILL'] : [])],
  }));
  return { allJobNames, slaEmails, slaAlerters: {}, settings };
}

export const SLAS: Endpoints = { setSla: { role: editSchedule.role, handle: setSla }, slaInfo: reading(slaInfo) };
