import type { ReactNode } from 'react';
import { type Face, FlowGraph } from '../graph/flow-graph.js';
import { definedFace } from '../projects/flow-page.js';
import { count } from '../ui/format.js';
import { Card } from '../ui/layout.js';
import { StatusIcon } from '../ui/status.js';
import type { Flow } from './param-fields.js';

interface SwitchProps {
  flow: Flow;
  disabled: string[];
  onChange(disabled: string[]): void;
}

/** The flow's graph, in which a click switches a job off or on. */
export function JobSwitches({ flow, disabled, onChange }: SwitchProps): ReactNode {
  const jobs = new Map(flow.jobs.map((job) => [job.name, job]));
  const off = new Set(disabled);
  const toggle = (name: string): void =>
    onChange(off.has(name) ? disabled.filter((other) => other !== name) : [...disabled, name]);
  const isOff = (name: string | null | undefined): boolean =>
    !!name && (off.has(name) || isOff(jobs.get(name)?.within));
  const faceOf = (name: string): Face =>
    isOff(name)
      ? { icon: <StatusIcon status="DISABLED" />, detail: 'Disabled', className: 'off', pressed: false }
      : { ...definedFace(jobs.get(name) as Flow['jobs'][number]), pressed: true };
  const byName = (
    <select
      aria-label="Disable or enable a job"
      className="picker"
      value=""
      onChange={(event) => toggle(event.target.value)}
    >
      <option value="">Pick by name</option>
      {[...new Set([...jobs.keys(), ...disabled])].map((name) => (
        <option key={name} value={name}>
          {off.has(name) ? `${name} (disabled)` : name}
        </option>
      ))}
    </select>
  );
  const tools = (
    <>
      <button type="button" className="button quiet" onClick={() => onChange([])}>
        Enable all
      </button>
      <button
        type="button"
        className="button quiet"
        onClick={() => onChange(flow.jobs.filter(({ within }) => !within).map(({ name }) => name))}
      >
        Disable all
      </button>
      {byName}
    </>
  );
  return (
    <Card
      title="Jobs"
      note={off.size > 0 ? `${count(off.size)} disabled. The jobs after them still run.` : 'Click a job to disable it.'}
      actions={tools}
    >
      <FlowGraph jobs={flow.jobs} faceOf={faceOf} onPick={toggle} tallest={340} />
    </Card>
  );
}
