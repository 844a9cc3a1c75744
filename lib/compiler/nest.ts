/*
 * Step Functions nests only series and parallel. This finds a nesting of any acyclic graph that holds no order
 * which the graph lacks. An edge that the nesting cannot hold is left to admission, and its child is marked `waits`.
 */

export type Nesting<T> =
  | { kind: 'unit'; unit: T; waits: boolean }
  | { kind: 'series'; parts: Nesting<T>[] }
  | { kind: 'parallel'; parts: Nesting<T>[] };

/** Below this many Parallel states the rest is laid out as flat chains, which keeps the JSON shallow. */
const DEEPEST = 12;

type Precedes = (earlier: number, later: number) => boolean;

function reachability(parents: number[][]): Precedes {
  const words = Math.ceil(parents.length / 32);
  const ancestors = new Uint32Array(parents.length * words);
  const word = (unit: number, at: number): number => ancestors[unit * words + at] as number;
  parents.forEach((own, unit) => {
    for (const parent of own) {
      for (let at = 0; at < words; at++) ancestors[unit * words + at] = word(unit, at) | word(parent, at);
      ancestors[unit * words + (parent >>> 5)] = word(unit, parent >>> 5) | (1 << (parent & 31));
    }
  });
  return (earlier, later) => (word(later, earlier >>> 5) & (1 << (earlier & 31))) !== 0;
}

/** Groups with no order between them. */
function unrelatedParts(units: number[], precedes: Precedes): number[][] {
  let parts: number[][] = [];
  for (const unit of units) {
    const related = parts.filter((part) => part.findLast((other) => precedes(other, unit)) !== undefined);
    parts = [...parts.filter((part) => !related.includes(part)), [...related.flat(), unit]];
  }
  return parts.map((part) => part.sort((a, b) => a - b)).sort((a, b) => (a[0] as number) - (b[0] as number));
}

/** Stages in which each unit precedes every unit of all later stages. */
function stages(units: number[], precedes: Precedes): number[][] {
  const found: number[][] = [];
  let start = 0;
  let reach = 0;
  units.forEach((unit, at) => {
    reach = Math.max(
      reach,
      units.findLastIndex((other) => !precedes(unit, other)),
    );
    if (reach > at) return;
    found.push(units.slice(start, at + 1));
    start = at + 1;
  });
  return found;
}

/** One group for each entry unit. Every other unit joins its nearest ancestor. */
function entryGroups(units: number[], precedes: Precedes): number[][] {
  const groupOf = new Map<number, number[]>();
  for (const unit of units) {
    const nearest = units.findLast((other) => precedes(other, unit));
    const group = (nearest !== undefined && groupOf.get(nearest)) || [];
    group.push(unit);
    groupOf.set(unit, group);
  }
  return [...new Set(groupOf.values())];
}

function chains(units: number[], precedes: Precedes): number[][] {
  const found: number[][] = [];
  for (const unit of units) {
    const chain = found.findLast((candidate) => precedes(candidate.at(-1) as number, unit));
    if (chain) chain.push(unit);
    else found.push([unit]);
  }
  return found;
}

/** `ordered` must list each unit after its parents. */
export function nest<T extends { parents: readonly T[] }>(ordered: readonly T[]): Nesting<T> {
  const position = new Map(ordered.map((unit, at) => [unit, at]));
  const parents = ordered.map((unit) => unit.parents.map((parent) => position.get(parent) as number));
  const precedes = reachability(parents);

  /** `last` holds the units that end just before these. Their ancestors have ended too. */
  const build = (units: number[], last: number[], depth: number): Nesting<T> => {
    if (units.length === 1) {
      const only = units[0] as number;
      const ended = (parent: number): boolean => last.some((other) => other === parent || precedes(parent, other));
      return { kind: 'unit', unit: ordered[only] as T, waits: !(parents[only] as number[]).every(ended) };
    }
    const sequence = stages(units, precedes);
    if (sequence.length > 1) {
      return { kind: 'series', parts: sequence.map((stage, at) => build(stage, sequence[at - 1] ?? last, depth)) };
    }
    let groups = depth >= DEEPEST ? chains(units, precedes) : unrelatedParts(units, precedes);
    if (groups.length === 1) groups = entryGroups(units, precedes);
    const branches = groups.map((group) => build(group, last, depth + 1));
    return {
      kind: 'parallel',
      parts: branches.flatMap((branch) => (branch.kind === 'parallel' ? branch.parts : [branch])),
    };
  };
  return build([...ordered.keys()], [], 0);
}
