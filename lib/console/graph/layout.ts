import { layout as dagre, Graph } from '@dagrejs/dagre';

export interface Shape {
  name: string;
  after: readonly string[];
  within?: string | null | undefined;
}

interface Point {
  x: number;
  y: number;
}

interface Size {
  width: number;
  height: number;
}

export interface Box extends Point, Size {
  name: string;
  /** It is an embedded flow, drawn as a frame around its jobs. */
  frame: boolean;
}

interface Line {
  from: string;
  to: string;
  points: Point[];
}

export interface Layout extends Size {
  /** A frame comes before what it holds. */
  boxes: Box[];
  lines: Line[];
}

const JOB: Size = { width: 160, height: 48 };
const GAP = { x: 36, y: 14 };
const FRAME = { side: 14, top: 52 };

/** Dagre's time grows steeply: past this many jobs and edges it would hold the page up. */
const MOST_FOR_DAGRE = 160;

type Bends = (from: string, to: string) => Point[];

function placeWithDagre(jobs: Shape[], boxes: Map<string, Box>): Bends {
  // Dagre keeps its nodes in plain objects, where a job named "constructor" would not be safe.
  const ids = new Map(jobs.map(({ name }, index) => [name, `n${index}`]));
  const id = (name: string) => ids.get(name) as string;
  const graph = new Graph().setGraph({ rankdir: 'LR', ranksep: GAP.x, nodesep: GAP.y, edgesep: 10 });
  for (const { name, width, height } of boxes.values()) graph.setNode(id(name), { width, height });
  for (const { name, after } of jobs) for (const parent of after) graph.setEdge(id(parent), id(name), {});
  dagre(graph);
  for (const box of boxes.values()) {
    const { x, y } = graph.node(id(box.name));
    Object.assign(box, { x: x - box.width / 2, y: y - box.height / 2 });
  }
  const widthAt = (x: number): number =>
    Math.max(JOB.width, ...[...boxes.values()].map((box) => (box.x < x && x < box.x + box.width ? box.width : 0)));
  // Of an edge's points, every second one lies in a column that the edge passes through.
  return (from, to) =>
    (graph.edge(id(from), id(to)).points as Point[])
      .slice(1, -1)
      .filter((_, index) => index % 2 === 1)
      .flatMap(({ x, y }) => [-1, 1].map((side) => ({ x: x + (side * widthAt(x)) / 2, y })));
}

/** Each job goes one column right of its last parent, and as near its parents' height as it can. */
function placeInColumns(jobs: Shape[], boxes: Map<string, Box>): Bends {
  const byName = new Map(jobs.map((job) => [job.name, job]));
  const depths = new Map<string, number>();
  const depthOf = (name: string): number => {
    const depth = depths.get(name) ?? Math.max(-1, ...(byName.get(name) as Shape).after.map(depthOf)) + 1;
    depths.set(name, depth);
    return depth;
  };
  const box = (name: string) => boxes.get(name) as Box;
  const pull = ({ after }: Shape) => after.reduce((sum, parent) => sum + box(parent).y, 0) / (after.length || 1);
  const columns: Shape[][] = [];
  for (const job of jobs) columns[depthOf(job.name)] = [...(columns[depthOf(job.name)] ?? []), job];
  let x = 0;
  for (const column of columns) {
    let y = 0;
    for (const { name } of column.sort((a, b) => pull(a) - pull(b))) {
      Object.assign(box(name), { x, y });
      y += box(name).height + GAP.y;
    }
    x += Math.max(...column.map(({ name }) => box(name).width)) + 2 * GAP.x;
  }
  return () => [];
}

function moved<Thing extends Point>(thing: Thing, by: Point): Thing {
  return { ...thing, x: thing.x + by.x, y: thing.y + by.y };
}

/** Lays a flow out from left to right. */
export function layOut(all: readonly Shape[], within: string | null = null): Layout {
  const jobs = all.filter((job) => (job.within ?? null) === within);
  const frames = new Set(all.map((job) => job.within));
  const inner = new Map(jobs.filter(({ name }) => frames.has(name)).map(({ name }) => [name, layOut(all, name)]));
  const own = new Map(
    jobs.map(({ name }): [string, Box] => {
      const held = inner.get(name);
      const size = held ? { width: held.width + 2 * FRAME.side, height: held.height + FRAME.top + FRAME.side } : JOB;
      return [name, { name, x: 0, y: 0, ...size, frame: held !== undefined }];
    }),
  );
  const small = all.reduce((sum, job) => sum + 1 + job.after.length, 0) <= MOST_FOR_DAGRE;
  const bends = (small ? placeWithDagre : placeInColumns)(jobs, own);

  const boxes = [...own.values()];
  const lines = jobs.flatMap(({ name, after }) =>
    after.map((parent): Line => {
      const [from, to] = [own.get(parent), own.get(name)] as [Box, Box];
      const start = { x: from.x + from.width, y: from.y + from.height / 2 };
      return { from: parent, to: name, points: [start, ...bends(parent, name), { x: to.x, y: to.y + to.height / 2 }] };
    }),
  );
  for (const [name, held] of inner) {
    const corner = moved(own.get(name) as Box, { x: FRAME.side, y: FRAME.top });
    boxes.push(...held.boxes.map((box) => moved(box, corner)));
    lines.push(...held.lines.map((line) => ({ ...line, points: line.points.map((point) => moved(point, corner)) })));
  }
  const lowest = lines.flatMap(({ points }) => points).reduce((most, { y }) => Math.max(most, y), 0);
  return {
    boxes,
    lines,
    width: Math.max(0, ...boxes.map((box) => box.x + box.width)),
    height: Math.max(0, ...boxes.map((box) => box.y + box.height), lowest),
  };
}

/** An SVG path through a line's points, with an arrowhead. */
export function pathOf({ points }: Line): string {
  const steps = points.map(({ x, y }, index) => {
    const before = points[index - 1];
    if (!before) return `M${x} ${y}`;
    const middle = (before.x + x) / 2;
    return `C${middle} ${before.y} ${middle} ${y} ${x - 1} ${y}`;
  });
  return `${steps.join('')}m-5 -3.5l5 3.5l-5 3.5`;
}
