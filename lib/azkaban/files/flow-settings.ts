import { zoneOf } from '../../model/cron/timing.js';
import { channelOf } from '../../model/recipients.js';
import type { Notify } from '../../model/schedule-spec.js';
import type { FlowSpec } from '../../model/spec.js';
import { serverZone } from '../time.js';
import type { Findings, FlowDraft } from './draft.js';
import { LoadedSettings } from './job-settings.js';

const JOBS_AT_ONCE = 10;

/** The name of the schedule that a flow's `trigger` declares. */
export const TRIGGER_SCHEDULE = 'trigger';

export function splitAddresses(text: string): string[] {
  return text.split(/[\s,;]+/).filter(Boolean);
}

function validZone(name: string): string | undefined {
  try {
    return zoneOf(name) && name;
  } catch {
    return undefined;
  }
}

function mailLists(settings: LoadedSettings, findings: Findings): Notify | undefined {
  const list = (name: string): string[] => {
    const { text = '', source } = settings.get(name) ?? {};
    return splitAddresses(text.toLowerCase()).filter(
      (address) =>
        channelOf(address) === 'mail' ||
        findings.warn(source, `"${address}" in ${name} is not an e-mail address, so it gets no mail.`),
    );
  };
  const [failure = [], success = []] = ['failure.emails', 'success.emails'].map((name) => [
    ...new Set([...list(name), ...list('notify.emails')]),
  ]);
  return failure.length + success.length > 0 ? { firstFailure: failure, failure, success } : undefined;
}

export function flowOptions(
  flow: FlowDraft,
  findings: Findings,
): Pick<FlowSpec, 'maxParallel' | 'notify' | 'schedules'> {
  const settings = new LoadedSettings([flow.settings], findings);
  const timezone = settings.read('millrace.timezone', 'a zone such as America/New_York', validZone);
  const { cron } = flow;
  // The machine that loads a project need not be the one that runs it, so its zone cannot be the default.
  if (cron && !timezone && serverZone() !== 'UTC')
    findings.warn(
      cron.source,
      `This trigger fires in UTC. For local time, add "millrace.timezone: ${serverZone()}" to the flow's config.`,
    );
  return {
    maxParallel: settings.number('flow.num.job.threads', 1, 1000) ?? JOBS_AT_ONCE,
    notify: mailLists(settings, findings),
    schedules: cron && [{ name: TRIGGER_SCHEDULE, cron: cron.text, timezone, overlap: 'allow', source: cron.source }],
  };
}
