import { JobError } from '../../model/errors.js';
import type { JobNode } from '../../model/graph.js';

/** A stretch of a blob in the instance's `files` folder. */
export type Piece = [blob: string, offset: number, length: number];

export type Entry = { mode: number; modified: number; pieces: Piece[] } | { link: string } | { folder: true };

/** What one job did to the workspace, by `/`-separated path. Null stands for a deletion. It is stored as a list of pairs. */
export type Changes = Map<string, Entry | null>;

export function conflictOver(path: string, who: string): JobError {
  const message = `${who} changed "${path}" in the workspace side by side, so one change would be lost. Give each a file of its own, or make one follow the other.`;
  return new JobError('WorkspaceConflict', message, { permanent: true });
}

/** Two deletions, or two folders made at one path, lose nothing. Equal files might: each may have added a line. */
export function agree(a: Entry | null, b: Entry | null): boolean {
  return a === null || b === null ? a === b : 'folder' in a && 'folder' in b;
}

/** Says which jobs end before which others begin, through embedded flows too. Sets of jobs are bit masks. */
export class Precedence {
  private readonly earlier = new Map<JobNode, bigint>();

  precedes(first: JobNode, second: JobNode): boolean {
    return ((this.before(second) >> BigInt(first.index)) & 1n) === 1n;
  }

  private before(job: JobNode): bigint {
    let mask = this.earlier.get(job);
    if (mask === undefined) {
      mask = job.enclosing ? this.before(job.enclosing) : 0n;
      for (const parent of job.parents) mask |= this.before(parent) | whole(parent);
      this.earlier.set(job, mask);
    }
    return mask;
  }
}

function whole(job: JobNode): bigint {
  return job.members.reduce((mask, member) => mask | whole(member), 1n << BigInt(job.index));
}

/** The workspace after all of these jobs: for each path, the change that follows every other. */
export function combine(changesOf: Map<JobNode, Changes>, order: Precedence): Changes {
  const latest = new Map<string, { job: JobNode; entry: Entry | null }[]>();
  for (const [job, changes] of changesOf) {
    for (const [path, entry] of changes) {
      const others = latest.get(path) ?? [];
      if (others.some((other) => order.precedes(job, other.job))) continue;
      latest.set(path, [{ job, entry }, ...others.filter((other) => !order.precedes(other.job, job))]);
    }
  }
  const combined: Changes = new Map();
  for (const [path, [first, ...others]] of latest) {
    if (!first) continue;
    const rival = others.find(({ entry }) => !agree(entry, first.entry));
    if (rival) throw conflictOver(path, `Jobs "${rival.job.name}" and "${first.job.name}"`);
    combined.set(path, first.entry);
  }
  return combined;
}
