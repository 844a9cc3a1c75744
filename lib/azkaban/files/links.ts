import { ConditionError, parseCondition } from '../../model/condition.js';
import { suggest } from '../../model/suggest.js';
import type { Findings, NodeDraft, Setting } from './draft.js';

/** Each search for a near name reads all the names, so a project with thousands of bad ones gets only so many. */
const MOST_SUGGESTIONS = 50;

/** The nodes that may name each other: a Flow 1.0 project's, or one `nodes` list. */
export class Siblings {
  readonly byName = new Map<string, NodeDraft>();
  private suggestions = 0;

  constructor(
    nodes: readonly NodeDraft[],
    private readonly findings: Findings,
  ) {
    for (const node of nodes) {
      const first = this.byName.get(node.name)?.source;
      if (first)
        findings.error(node.source, `Duplicate job name "${node.name}"; the first is at ${first.file}:${first.line}.`);
      else this.byName.set(node.name, node);
      if (node.name === 'ROOT')
        findings.error(node.source, 'A job cannot be named ROOT, which stands for the whole flow.');
    }
    for (const node of nodes) {
      for (const { text, source } of node.after) {
        if (text === node.name) findings.error(source, `Job "${text}" depends on itself.`);
        else if (!this.byName.has(text))
          findings.error(source, `Job "${node.name}" has an unknown dependency "${text}". ${this.hint(text)}`.trim());
      }
      if (node.condition) this.checkCondition(node, node.condition);
    }
  }

  parentsOf = (node: NodeDraft): NodeDraft[] =>
    node.after.flatMap(({ text }) => (text === node.name ? [] : (this.byName.get(text) ?? [])));

  /** The given nodes and all that they wait for. */
  withAncestors(nodes: readonly NodeDraft[]): Set<NodeDraft> {
    const reached = new Set(nodes);
    for (const node of reached) {
      for (const parent of this.parentsOf(node)) reached.add(parent);
    }
    return reached;
  }

  /** Reports each cycle, as an error if `matters` says so of one of its nodes. Returns the nodes, parents first. */
  sort(matters: (node: NodeDraft) => boolean = () => true): NodeDraft[] {
    return sortGraph(this.byName.values(), this.parentsOf, (cycle) => {
      const [first, second] = cycle as [NodeDraft, NodeDraft];
      const source = first.after.find(({ text }) => text === second.name)?.source;
      const message = `There is a dependency cycle: ${namesOf(cycle, ' after ')}.`;
      if (matters(first)) this.findings.error(source, message);
      else this.findings.warn(source, `${message} No flow holds these jobs, so they never run.`);
    });
  }

  private hint(name: string): string {
    return this.suggestions++ < MOST_SUGGESTIONS ? suggest(name, [...this.byName.keys()]) : '';
  }

  private checkCondition(node: NodeDraft, { text, source }: Setting): void {
    const subject = `The condition of "${node.name}"`;
    try {
      for (const job of new Set(parseCondition(text).references.map(({ job }) => job))) {
        const other = this.byName.get(job);
        if (!other) this.findings.error(source, `${subject} names an unknown job "${job}". ${this.hint(job)}`.trim());
        else if (this.withAncestors([other]).has(node))
          this.findings.error(source, `${subject} reads the output of "${job}", which cannot run before it.`);
        else if (!this.withAncestors([node]).has(other))
          this.findings.warn(source, `${subject} reads the output of "${job}", but does not wait for that job.`);
      }
    } catch (error) {
      if (!(error instanceof ConditionError)) throw error;
      this.findings.error(source, `${subject} is not valid: ${error.message}.`);
    }
  }
}

export function namesOf(cycle: readonly { name: string }[], joint: string): string {
  const names = cycle.map(({ name }) => `"${name}"`);
  return (names.length > 12 ? [...names.slice(0, 10), '...', names.at(-1)] : names).join(joint);
}

/** Orders nodes after those that they point to. It keeps its own stack, as a chain can be thousands long. */
export function sortGraph<T>(nodes: Iterable<T>, targetsOf: (node: T) => T[], onCycle: (cycle: T[]) => void): T[] {
  const sorted = new Set<T>();
  const reported = new Set<T>();
  const open = new Map<T, T[]>();
  for (const start of nodes) {
    const path = sorted.has(start) ? [] : [start];
    for (let node = path.at(-1); node !== undefined; node = path.at(-1)) {
      const left = open.get(node) ?? targetsOf(node).reverse();
      open.set(node, left);
      const next = left.pop();
      if (next === undefined) {
        open.delete(node);
        sorted.add(path.pop() as T);
      } else if (open.has(next)) {
        if (!reported.has(next)) onCycle([...path.slice(path.indexOf(next)), next]);
        reported.add(next);
      } else if (!sorted.has(next)) path.push(next);
    }
  }
  return [...sorted];
}
