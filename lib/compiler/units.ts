import type { FlowGraph, JobNode } from '../model/graph.js';

/** A unit of ordering. A job is one; an embedded flow is two, which open and close it around its jobs. */
export interface Unit {
  readonly node: JobNode;
  readonly op: 'job' | 'close';
  readonly parents: Unit[];
}

/** The flow's units, each after all of its parents. */
export function orderUnits(graph: FlowGraph): Unit[] {
  const ordered: Unit[] = [];
  const opening = new Map<JobNode, Unit>();
  const closing = new Map<JobNode, Unit>();
  const add = (units: Map<JobNode, Unit>, unit: Unit): Unit => {
    units.set(unit.node, unit);
    ordered.push(unit);
    return unit;
  };
  const first = (node: JobNode): Unit => {
    const known = opening.get(node);
    if (known) return known;
    const parents = node.parents.length === 0 && node.enclosing ? [first(node.enclosing)] : node.parents.map(last);
    return add(opening, { node, op: 'job', parents });
  };
  const last = (node: JobNode): Unit => {
    if (node.spec.kind !== 'embed') return first(node);
    const known = closing.get(node);
    if (known) return known;
    const leaves = node.members.filter((member) => member.children.length === 0);
    return add(closing, { node, op: 'close', parents: leaves.length > 0 ? leaves.map(last) : [first(node)] });
  };
  graph.jobs.forEach(last);
  return ordered;
}
