import type { Findings, Setting } from './draft.js';
import type { YamlFile, YamlValue } from './yaml-file.js';

function readCron(
  yaml: YamlFile,
  trigger: YamlValue,
  schedule: YamlValue | undefined,
  findings: Findings,
): Setting | undefined {
  const fields = yaml.map(schedule, '"schedule"', ['type', 'value']);
  const cron = yaml.name(fields.get('value'), '"value"');
  if (!cron || yaml.name(fields.get('type'), '"type"')?.text !== 'cron')
    return findings.error(
      (schedule ?? trigger).source,
      'A trigger needs a "schedule" with "type: cron" and a "value".',
    );
  const [seconds, ...rest] = cron.text.split(/\s+/);
  if (rest.length > 6) return findings.error(cron.source, 'A cron expression has at most seven fields.');
  if (rest.length > 4 && seconds !== '0')
    return findings.error(cron.source, `A trigger's cron expression must have 0 for its seconds, not ${seconds}.`);
  return cron;
}

function checkDependencies(yaml: YamlFile, dependencies: YamlValue[], findings: Findings): void {
  const seen = new Set<string>();
  for (const dependency of dependencies) {
    const fields = yaml.map(dependency, 'A trigger dependency', ['name', 'type', 'params']);
    const [name, type] = ['name', 'type'].map((key) => yaml.name(fields.get(key), `"${key}"`)?.text);
    const params = [...yaml.map(fields.get('params'), '"params"')].map(([key, { content }]) => `${key}=${content}`);
    const identities = [JSON.stringify(name), JSON.stringify([type, params.sort()])];
    if (!name || !type) findings.error(dependency.source, 'A trigger dependency needs a "name" and a "type".');
    else if (identities.some((identity) => seen.has(identity)))
      findings.error(dependency.source, `The trigger dependency "${name}" repeats the name or definition of another.`);
    for (const identity of identities) seen.add(identity);
  }
}

/** The cron expression that starts the flow, if Millrace can honour the whole trigger. */
export function readTrigger(yaml: YamlFile, trigger: YamlValue | undefined, findings: Findings): Setting | undefined {
  const fields = yaml.map(trigger, '"trigger"', ['schedule', 'triggerDependencies', 'maxWaitMins']);
  if (!trigger || fields.size === 0) return undefined;
  const cron = readCron(yaml, trigger, fields.get('schedule'), findings);
  const dependencies = yaml.list(fields.get('triggerDependencies'), '"triggerDependencies"');
  const wait = yaml.name(fields.get('maxWaitMins'), '"maxWaitMins"');
  if (wait ? !/^0*[1-9]\d*$/.test(wait.text) : dependencies.length > 0)
    findings.error(
      (wait ?? trigger).source,
      '"maxWaitMins" must be a whole number of at least 1. A trigger with dependencies needs it.',
    );
  if (dependencies.length === 0) return cron;
  checkDependencies(yaml, dependencies, findings);
  return findings.warn(
    fields.get('triggerDependencies')?.source,
    'Millrace cannot wait for trigger dependencies, so this trigger will NOT start the flow. Launch it from the system that has the event, or remove them and wait in a first job.',
  );
}
