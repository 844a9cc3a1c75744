import {
  type Node,
  type NodeProps,
  Panel,
  ReactFlow,
  useReactFlow,
  type Viewport,
  ViewportPortal,
} from '@xyflow/react';
import { Maximize, Minus, Plus } from 'lucide-react';
import { createContext, type FocusEvent, type ReactNode, use, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { type Box, type Layout, layOut, pathOf, type Shape } from './layout.js';

/** How a job is drawn. */
export interface Face {
  icon: ReactNode;
  detail: ReactNode;
  className?: string;
  pressed?: boolean;
}

interface GraphProps {
  jobs: readonly Shape[];
  faceOf(name: string): Face;
  onPick?(name: string): void;
  /** The job to keep in view when the graph is too large to show whole. Its edges stand out. */
  focus?: string | undefined;
  /** For each job of the critical path, the parent from which its edge is drawn heavy. */
  path?: ReadonlyMap<string, string | undefined>;
  tallest?: number;
}

const Drawing = createContext<Pick<GraphProps, 'faceOf' | 'onPick'>>({ faceOf: () => ({ icon: null, detail: null }) });

type JobNode = Node<{ label: string; frame: boolean }>;

function JobBox({ id, data: { label, frame } }: NodeProps<JobNode>): ReactNode {
  const { faceOf, onPick } = use(Drawing);
  const { icon, detail, className = '', pressed } = faceOf(id);
  const content = (
    <>
      {icon}
      <strong>{label}</strong>
      <span className="muted">{detail}</span>
    </>
  );
  return (
    <div className={`node ${frame ? 'frame' : ''} ${className}`} title={id}>
      {onPick ? (
        <button type="button" data-job={id} aria-pressed={pressed ?? false} onClick={() => onPick(id)}>
          {content}
        </button>
      ) : (
        <div>{content}</div>
      )}
    </div>
  );
}

const NODE_TYPES = { job: JobBox };
const MARGIN = 18;
const LEGIBLE_ZOOM = 0.7;
/** Up to this many, every job is in the page, and so can be reached with the Tab key. */
const MOST_DRAWN_OFF_SCREEN = 100;

function viewOf(layout: Layout, width: number, height: number, least: number, focus?: Box): Viewport {
  const whole = Math.min((width - 2 * MARGIN) / layout.width, (height - 2 * MARGIN) / layout.height);
  const zoom = Math.min(1, Math.max(least, whole));
  const offset = (room: number, size: number, centre: number): number =>
    size * zoom <= room - MARGIN
      ? (room - size * zoom) / 2
      : Math.min(MARGIN, Math.max(room - MARGIN - size * zoom, room / 2 - centre * zoom));
  return {
    zoom,
    x: offset(width, layout.width, focus ? focus.x + focus.width / 2 : 0),
    y: offset(height, layout.height, focus ? focus.y + focus.height / 2 : 0),
  };
}

function Zoom({ whole }: { whole: Viewport }): ReactNode {
  const { zoomIn, zoomOut, setViewport } = useReactFlow();
  const buttons = [
    ['Zoom out', Minus, () => zoomOut()],
    ['Zoom in', Plus, () => zoomIn()],
    ['Show the whole graph', Maximize, () => setViewport(whole)],
  ] as const;
  return (
    <Panel position="bottom-right" className="zoom">
      {buttons.map(([label, Icon, act]) => (
        <button key={label} type="button" className="button quiet icon" aria-label={label} title={label} onClick={act}>
          <Icon />
        </button>
      ))}
    </Panel>
  );
}

/** All edges of one look are one path, which keeps a graph of thousands of them quick. */
function Edges({ layout, focus, path }: { layout: Layout } & Pick<GraphProps, 'focus' | 'path'>): ReactNode {
  const all = useMemo(() => layout.lines.map(pathOf).join(''), [layout]);
  const heavy = layout.lines.filter(({ from, to }) => path?.get(to) === from);
  const near = layout.lines.filter(({ from, to }) => from === focus || to === focus);
  return (
    <ViewportPortal>
      <svg className="edges" aria-hidden="true">
        <path d={all} />
        <path d={near.map(pathOf).join('')} className="near" />
        <path d={heavy.map(pathOf).join('')} className="heavy" />
      </svg>
    </ViewportPortal>
  );
}

export function FlowGraph({ jobs, faceOf, onPick, focus, path, tallest = 420 }: GraphProps): ReactNode {
  // Statuses change every second; the layout is worked out again only if the shape does.
  const shape = JSON.stringify(jobs.map(({ name, after, within }) => ({ name, after, within })));
  const [layout, nodes] = useMemo(() => {
    const shapes: Shape[] = JSON.parse(shape);
    const prefixes = new Map(shapes.map(({ name, within }) => [name, within ? within.length + 1 : 0]));
    const laid = layOut(shapes);
    const drawn = laid.boxes.map(
      ({ name, x, y, width, height, frame }): JobNode => ({
        id: name,
        type: 'job',
        position: { x, y },
        width,
        height,
        handles: [],
        data: { label: name.slice(prefixes.get(name)), frame },
      }),
    );
    return [laid, drawn];
  }, [shape]);

  const holder = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = holder.current as HTMLDivElement;
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    setWidth(element.clientWidth);
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  const zoom = viewOf(layout, width, tallest, LEGIBLE_ZOOM).zoom;
  const height = Math.min(tallest, Math.max(150, Math.ceil(layout.height * zoom) + 4 * MARGIN));
  const [panned, setPanned] = useState<{ viewport: Viewport; focus: string | undefined }>();
  const focused = layout.boxes.find(({ name }) => name === focus);
  // A job that was picked in the graph is in view already; one picked elsewhere is brought into view.
  const viewport =
    panned && panned.focus === focus ? panned.viewport : viewOf(layout, width, height, LEGIBLE_ZOOM, focused);
  const pick = (name: string): void => {
    setPanned({ viewport, focus: focus === undefined ? undefined : name });
    onPick?.(name);
  };

  const followKeyboard = ({ target }: FocusEvent<HTMLElement>): void => {
    const box = target.matches(':focus-visible') && layout.boxes.find(({ name }) => name === target.dataset.job);
    if (box) setPanned({ viewport: viewOf(layout, width, height, LEGIBLE_ZOOM, box), focus });
  };

  return (
    <div ref={holder} className="graph" style={{ height }} onFocusCapture={followKeyboard}>
      <Drawing value={{ faceOf, ...(onPick && { onPick: pick }) }}>
        {width > 0 && (
          <ReactFlow
            aria-label="Graph of jobs"
            nodes={nodes}
            nodeTypes={NODE_TYPES}
            viewport={viewport}
            onViewportChange={(next) => setPanned({ viewport: next, focus })}
            minZoom={0.03}
            maxZoom={1.5}
            onlyRenderVisibleElements={nodes.length > MOST_DRAWN_OFF_SCREEN}
            nodesDraggable={false}
            nodesFocusable={false}
            elementsSelectable={false}
            zoomOnScroll={false}
            zoomOnDoubleClick={false}
            preventScrolling={false}
            panActivationKeyCode={null}
            deleteKeyCode={null}
            disableKeyboardA11y
            attributionPosition="bottom-left"
          >
            <Edges layout={layout} focus={focus} path={path} />
            <Zoom whole={viewOf(layout, width, height, 0.03)} />
          </ReactFlow>
        )}
      </Drawing>
    </div>
  );
}
