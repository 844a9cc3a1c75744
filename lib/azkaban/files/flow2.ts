import { posix } from 'node:path';
import { cleanName, type Findings, type FlowDraft, type NodeDraft, type Setting, type Settings } from './draft.js';
import { Siblings } from './links.js';
import { readTrigger } from './trigger.js';
import { YamlFile, type YamlValue } from './yaml-file.js';

/* Flow 2.0: a `.project` file, and a YAML `.flow` file for each flow. */

const KEYS = ['name', 'type', 'config', 'dependsOn', 'condition', 'nodes', 'trigger'];
const DEFAULT_PARAMETER = 'param.override.';

function checkProjectFiles(files: [string, string][], findings: Findings): void {
  const firstIn = new Map<string, string>();
  for (const [file, text] of files) {
    const other = firstIn.get(posix.dirname(file));
    if (other)
      findings.error({ file, line: 1 }, `A folder may hold one .project file, and this one also has ${other}.`);
    else firstIn.set(posix.dirname(file), file);
    const yaml = new YamlFile(file, text, findings);
    const version = yaml.map(yaml.root, 'A .project file').get('azkaban-flow-version');
    if (yaml.root && (!version || version.quoted || !/^2\.0+$/.test(String(version.content))))
      findings.error(
        version?.source ?? { file, line: 1 },
        'A .project file must say, with no quotes: azkaban-flow-version: 2.0',
      );
  }
}

function readConfig(yaml: YamlFile, config: YamlValue | undefined): Settings {
  const entries = [...yaml.map(config, '"config"')].map(
    ([name, value]) => [name, yaml.text(value, `"${name}"`)] as const,
  );
  return new Map(entries.filter((entry): entry is [string, Setting] => entry[1] !== undefined));
}

function readNode(yaml: YamlFile, value: YamlValue, flow: string, findings: Findings): NodeDraft | undefined {
  const { source } = value;
  const fields = yaml.map(value, 'A node', KEYS);
  const name = yaml.name(fields.get('name'), '"name"')?.text;
  if (!name) return findings.error(source, 'This node has no "name".');
  const type = yaml.name(fields.get('type'), '"type"') ?? { text: '', source };
  if (!type.text) findings.error(source, `Job "${name}" has no type. Add a line such as "type: command".`);
  if (fields.has('trigger'))
    findings.warn(fields.get('trigger')?.source, 'A trigger counts only at the top of the file.');
  if (fields.has('nodes') && type.text !== 'flow')
    findings.warn(fields.get('nodes')?.source, `These nodes never run, as "${name}" is not of type flow.`);
  const parents = yaml
    .list(fields.get('dependsOn'), '"dependsOn"')
    .flatMap((item) => yaml.name(item, 'A dependency') ?? []);
  const inner = `${flow}:${name}`;
  return {
    name,
    type,
    source,
    own: readConfig(yaml, fields.get('config')),
    after: [...new Map(parents.map((parent) => [parent.text, parent])).values()],
    condition: yaml.name(fields.get('condition'), '"condition"'),
    embeds: type.text === 'flow' ? { name: inner, nodes: readNodes(yaml, value, fields, inner, findings) } : undefined,
  };
}

function readNodes(
  yaml: YamlFile,
  owner: YamlValue,
  fields: Map<string, YamlValue>,
  flow: string,
  findings: Findings,
): NodeDraft[] {
  const values = yaml.list(fields.get('nodes'), '"nodes"');
  if (values.length === 0) findings.error(owner.source, `Flow "${flow}" has no "nodes".`);
  const nodes = values.flatMap((value) => readNode(yaml, value, flow, findings) ?? []);
  return new Siblings(nodes, findings).sort();
}

function readFlow(file: string, text: string, findings: Findings): FlowDraft | undefined {
  const yaml = new YamlFile(file, text, findings);
  if (!yaml.root) return undefined;
  const name = cleanName(posix.basename(file, '.flow'));
  const fields = yaml.map(yaml.root, 'The flow', KEYS);
  const written = [...readConfig(yaml, fields.get('config'))];
  const defaults = written
    .filter(([key]) => key.startsWith(DEFAULT_PARAMETER))
    .map(([key, setting]) => [key.slice(DEFAULT_PARAMETER.length), setting] as const);
  const config = new Map([...written, ...defaults]);
  return {
    name,
    source: { file, line: 1 },
    nodes: readNodes(yaml, yaml.root, fields, name, findings),
    config,
    settings: config,
    cron: readTrigger(yaml, fields.get('trigger'), findings),
  };
}

export function readFlow2(texts: ReadonlyMap<string, string>, findings: Findings): FlowDraft[] {
  const ofKind = (extension: string): [string, string][] => [...texts].filter(([file]) => file.endsWith(extension));
  checkProjectFiles(ofKind('.project'), findings);
  const flows = new Map<string, FlowDraft>();
  for (const flow of ofKind('.flow').flatMap(([file, text]) => readFlow(file, text, findings) ?? [])) {
    const first = flows.get(flow.name);
    if (first) findings.error(flow.source, `Duplicate flow name "${flow.name}"; the first is ${first.source.file}.`);
    else flows.set(flow.name, flow);
  }
  return [...flows.values()];
}
