import { type Failure, IN_DOUBT } from '../../model/errors.js';
import type { SpecOf } from '../../model/spec.js';
import { SUBTASK_LIMITS } from '../../model/subtasks/limits.js';
import { EVENT, type EventKind, eventLine, eventStamp, pastOf } from '../../model/subtasks/lines.js';
import { addOffset, DOUBTED, type Mark, type Marks } from '../../model/subtasks/marks.js';
import type { PageRecord, Sealed } from '../../model/subtasks/records.js';
import type { PageReport } from '../../sandbox/fan-out/protocol.js';
import { readLinesOf } from '../../store/subtasks.js';
import type { Services } from '../services.js';

/** What is known of subtasks that a worker claimed and never reported on. */
export type Loss =
  /** They may or may not have run. */
  | { fate: 'lost'; cause?: string | undefined }
  /** They were in flight when the job was stopped by force. */
  | { fate: 'cancelled' }
  | { fate: 'unstarted' };

type Verdict = { mark: Mark; kind?: EventKind; error?: Failure };

function verdictOn(loss: Loss, spec: SpecOf<'fanOut'>, losses: number): Verdict {
  if (loss.fate === 'unstarted') return { mark: 'queued' };
  if (loss.fate === 'cancelled') return { mark: 'cancelled', kind: EVENT.cancelled };
  const died = `Its worker died${loss.cause ? ` (${loss.cause})` : ''}`;
  // A partition of a chunk step is never in doubt: it goes on from its saved position.
  if (!spec.failover && !spec.chunks) {
    const error = { code: IN_DOUBT, message: `${died}, so it may or may not have run.` };
    return { mark: DOUBTED, kind: EVENT.failed, error };
  }
  const error = { code: 'WorkerLost', message: `${died}.` };
  if (spec.failover && losses < SUBTASK_LIMITS.failovers) return { mark: 'queued', kind: EVENT.lost, error };
  return { mark: 'failed:WorkerLost', kind: EVENT.failed, error };
}

/** The report that the worker could not make. */
export async function reportLoss(
  services: Services,
  { sealed, spec, worker }: { sealed: Sealed; spec: SpecOf<'fanOut'>; worker: number },
  { page, offsets }: { page: PageRecord; offsets: number[] },
  loss: Loss,
): Promise<PageReport> {
  const history = spec.failover && page.revisited ? await readLinesOf(services, sealed, page, 'events', offsets) : [];
  const now = Math.floor(services.clock.now());
  const marks: Marks = {};
  const events: string[] = [];
  for (const offset of offsets) {
    const { mark, kind, error } = verdictOn(loss, spec, pastOf(history[offset]).losses);
    marks[mark] = addOffset(marks[mark] ?? [], offset);
    if (kind) events.push(eventLine(offset, eventStamp(kind, worker, now, ''), '', error && { error }));
  }
  return { page: page.page, marks, events: events.join('\n') };
}
