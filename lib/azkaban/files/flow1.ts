import { posix } from 'node:path';
import { LIMITS } from '../../model/limits.js';
import { suggest } from '../../model/suggest.js';
import { cleanName, type Findings, type FlowDraft, type NodeDraft, type Setting, type Settings } from './draft.js';
import { namesOf, Siblings, sortGraph } from './links.js';
import { readProperties } from './properties-file.js';

/* Flow 1.0: a `.job` file for each job, and a flow for each job that nothing depends on. */

type Texts = ReadonlyMap<string, string>;

const settingOf = ({ own, shared }: Pick<NodeDraft, 'own' | 'shared'>, name: string): Setting | undefined =>
  own.get(name) ?? shared?.get(name);

/** Gives what a folder's `.properties` files say, in name order, over what its parent folder's say. */
function sharedSettings(texts: Texts, findings: Findings): (folder: string) => Settings {
  const layers = new Map<string, Settings[]>();
  for (const [file, text] of texts) {
    if (!file.endsWith('.properties')) continue;
    const folder = posix.dirname(file);
    layers.set(folder, [...(layers.get(folder) ?? []), readProperties(file, text, findings)]);
  }
  const merged = new Map<string, Settings>();
  return function of(folder: string): Settings {
    const above = folder === '.' ? [] : [of(posix.dirname(folder))];
    const settings =
      merged.get(folder) ?? new Map([...above, ...(layers.get(folder) ?? [])].flatMap((layer) => [...layer]));
    merged.set(folder, settings);
    return settings;
  };
}

function readJob(file: string, text: string, shared: Settings, findings: Findings): NodeDraft {
  const own = readProperties(file, text, findings);
  const name = cleanName(posix.basename(file, '.job'));
  const source = { file, line: 1 };
  const [type, dependencies, condition] = ['type', 'dependencies', 'condition'].map((key) =>
    settingOf({ own, shared }, key),
  );
  if (!type?.text)
    findings.error(type?.source ?? source, `Job "${name}" has no type. Add a line such as type=command.`);
  const parents = new Set(dependencies?.text.split(',').map(cleanName).filter(Boolean));
  return {
    name,
    type: type ?? { text: '', source },
    source,
    own,
    shared,
    folder: posix.dirname(file),
    after: [...parents].map((parent) => ({ text: parent, source: dependencies?.source ?? source })),
    condition: condition?.text ? condition : undefined,
  };
}

function linkEmbedded(jobs: readonly NodeDraft[], flows: readonly FlowDraft[], findings: Findings): void {
  const byName = new Map(flows.map((flow) => [flow.name, flow]));
  for (const job of jobs.filter(({ type }) => type.text === 'flow')) {
    const { text = '', source = job.type.source } = settingOf(job, 'flow.name') ?? {};
    job.embeds = byName.get(cleanName(text));
    if (job.embeds) continue;
    const problem = text
      ? `embeds an unknown flow "${text}". A flow is named after a job that nothing depends on.`
      : 'is of type flow, so it needs a flow.name.';
    findings.error(source, `Job "${job.name}" ${problem} ${suggest(text, [...byName.keys()])}`);
  }
  sortGraph<NonNullable<NodeDraft['embeds']>>(
    flows,
    ({ nodes }) => nodes.flatMap(({ embeds }) => embeds ?? []),
    (cycle) => {
      const job = cycle[0]?.nodes.find(({ embeds }) => embeds === cycle[1]) as NodeDraft;
      findings.error(
        settingOf(job, 'flow.name')?.source,
        `Embedded flows form a cycle: ${namesOf(cycle, ' embeds ')}.`,
      );
    },
  );
}

export function readFlow1(texts: Texts, findings: Findings): FlowDraft[] {
  const sharedIn = sharedSettings(texts, findings);
  const jobs = [...texts]
    .filter(([file]) => file.endsWith('.job'))
    .map(([file, text]) => readJob(file, text, sharedIn(posix.dirname(file)), findings));
  const siblings = new Siblings(jobs, findings);
  const needed = new Set(jobs.flatMap(siblings.parentsOf));
  const ends = [...siblings.byName.values()].filter(
    (job) => !needed.has(job) || settingOf(job, 'root.node')?.text.toLowerCase() === 'true',
  );
  const inFlows = siblings.withAncestors(ends);
  const place = new Map(siblings.sort((job) => inFlows.has(job)).map((job, at) => [job, at]));
  if (ends.length > LIMITS.flowsPerProject) {
    findings.error(undefined, `The project has ${ends.length} flows; the limit is ${LIMITS.flowsPerProject}.`);
    return [];
  }
  const flows = ends.map(
    (end): FlowDraft => ({
      name: end.name,
      source: end.source,
      nodes: [...siblings.withAncestors([end])].sort((a, b) => (place.get(a) as number) - (place.get(b) as number)),
      settings: new Map([...(end.shared ?? []), ...end.own]),
    }),
  );
  linkEmbedded(jobs, flows, findings);
  return flows;
}
