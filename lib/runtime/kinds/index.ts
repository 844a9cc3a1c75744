import type { JobNode } from '../../model/graph.js';
import type { JobRecord } from '../../model/records.js';
import type { JobKind } from '../../model/spec.js';
import { azkaban } from '../azkaban/kind.js';
import { chunks } from '../chunks/kind.js';
import { fanOut } from '../fan-out/kind.js';
import type { Pass } from '../pass.js';
import { command } from './command.js';
import { embed } from './embed.js';
import { job } from './job.js';
import type { Closing, Kind } from './kind.js';

const KINDS: Record<JobKind, Kind> = {
  job,
  command,
  embed,
  chunks,
  azkaban,
  fanOut,
};

export function kindOf(node: JobNode): Kind {
  return KINDS[node.spec.kind];
}

export function closingOf(pass: Pass, node: JobNode, record: JobRecord): Promise<Closing> {
  const { close } = kindOf(node);
  if (!close) throw new TypeError(`A job of kind ${node.spec.kind} has no parts to close`);
  return close(pass, node, record);
}
