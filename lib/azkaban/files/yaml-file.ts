import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
} from 'yaml';
import { messageOf } from '../../model/errors.js';
import type { Source } from '../../model/spec.js';
import { suggest } from '../../model/suggest.js';
import { AZKABAN_LIMITS } from '../limits.js';
import { cleanName, type Findings, NOT_UTF8, type Setting, UNDECODED } from './draft.js';

const DEEPEST = 100;

/** A YAML value that knows its line. Scalars keep their source text, so `010` and `yes` are not converted. */
export interface YamlValue {
  source: Source;
  content: string | YamlValue[] | Map<string, YamlValue>;
  quoted?: boolean;
}

/** One pass, where asking each alias to resolve itself would read the whole document again. */
function aliasTargets(document: Document): Map<unknown, Node | undefined> {
  const anchors = new Map<string, Node>();
  const targets = new Map<unknown, Node | undefined>();
  visit(document, {
    Node(_, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

function convert(document: Document, sourceAt: (offset: number) => Source, findings: Findings): YamlValue {
  const targets = aliasTargets(document);
  let count = 0;
  function toValue(node: unknown, depth: number, source = sourceAt((node as Node | null)?.range?.[0] ?? 0)): YamlValue {
    if (++count > AZKABAN_LIMITS.yamlValues || depth > DEEPEST)
      throw new RangeError(`it holds more than ${AZKABAN_LIMITS.yamlValues} values or ${DEEPEST} levels`);
    if (isAlias(node)) {
      if (!targets.get(node))
        findings.error(source, `There is no anchor &${node.source}. Quote text that starts with *.`);
      return toValue(targets.get(node), depth + 1, source);
    }
    if (isNode(node) && node.tag?.startsWith('!'))
      findings.error(source, 'YAML reads a leading ! as a tag and drops it. Put the value in quotes.');
    if (isSeq(node)) return { source, content: node.items.map((item) => toValue(item, depth + 1)) };
    if (!isMap(node)) {
      const content = isScalar(node) ? (node.source ?? '') : '';
      if (UNDECODED.test(content)) findings.error(source, NOT_UTF8);
      return { source, content, quoted: isScalar(node) && node.type !== 'PLAIN' };
    }
    const content = new Map<string, YamlValue>();
    for (const pair of node.items) {
      const key = toValue(pair.key, depth + 1);
      const value = toValue(pair.value, depth + 1, key.source);
      if (typeof key.content !== 'string')
        findings.error(key.source, 'A key must be text. Quote a value that starts with {.');
      else if (key.content !== '<<') content.set(cleanName(key.content), value);
      else {
        const merged = (Array.isArray(value.content) ? value.content : [value]).map((item) => item.content);
        for (const [name, item] of merged.flatMap((map) => (map instanceof Map ? [...map] : [])))
          if (!content.has(name)) content.set(name, item);
      }
    }
    return { source, content };
  }
  return toValue(document.contents, 0);
}

/** Reads one YAML file, and reports whatever is not of the shape that is asked for. */
export class YamlFile {
  /** Undefined if the file is not YAML. */
  readonly root: YamlValue | undefined;

  constructor(
    file: string,
    text: string,
    private readonly findings: Findings,
  ) {
    const lineCounter = new LineCounter();
    const sourceAt = (offset: number): Source => ({ file, line: lineCounter.linePos(offset).line });
    try {
      const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter };
      const document = parseDocument(text.replace(/\r\n?/g, '\n'), options);
      // Those after the first mostly follow from it.
      const [error] = document.errors;
      if (error) findings.error(sourceAt(error.pos[0]), `This is not valid YAML: ${error.message}.`);
      this.root = error ? undefined : convert(document, sourceAt, findings);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      findings.error({ file, line: 1 }, `The file is too large: ${messageOf(error)}.`);
    }
  }

  map(value: YamlValue | undefined, what: string, keys?: readonly string[]): Map<string, YamlValue> {
    if (isBlank(value)) return new Map();
    const { content, source } = value as YamlValue;
    if (!(content instanceof Map))
      return this.findings.error(source, `${what} must be a map of keys and values.`) ?? new Map();
    for (const [key, { source }] of content)
      if (keys && !keys.includes(key))
        this.findings.error(source, `${what} has an unknown key "${key}". ${suggest(key, keys)}`);
    return content;
  }

  list(value: YamlValue | undefined, what: string): YamlValue[] {
    if (isBlank(value)) return [];
    const { content, source } = value as YamlValue;
    return Array.isArray(content)
      ? content
      : (this.findings.error(source, `${what} must be a list, with "- " before each item.`) ?? []);
  }

  text(value: YamlValue | undefined, what: string): Setting | undefined {
    if (!value) return undefined;
    const { content, source } = value;
    if (typeof content === 'string') return { text: content, source };
    return this.findings.error(source, `${what} must be plain text, not a list or a map.`);
  }

  /** Text with no blanks around it, or undefined if there is none. */
  name(value: YamlValue | undefined, what: string): Setting | undefined {
    const setting = this.text(value, what);
    return setting?.text.trim() ? { ...setting, text: cleanName(setting.text) } : undefined;
  }
}

function isBlank(value: YamlValue | undefined): boolean {
  return !value || (typeof value.content === 'string' && ['', '~', 'null'].includes(value.content));
}
