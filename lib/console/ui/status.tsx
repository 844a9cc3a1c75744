import {
  Ban,
  Circle,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleStop,
  CircleX,
  Clock,
  LoaderCircle,
  type LucideIcon,
  SkipForward,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { JobStatus, RunStatus } from '../../model/status.js';

export type Status = JobStatus | RunStatus;
export type Tone = 'good' | 'bad' | 'busy' | 'warn' | 'idle';

/** Statuses that share a colour never share a shape. */
const LOOKS: Record<Status, [word: string, Tone, LucideIcon]> = {
  PREPARING: ['Preparing', 'busy', CircleDashed],
  READY: ['Ready', 'idle', Circle],
  QUEUED: ['Queued', 'idle', Clock],
  RUNNING: ['Running', 'busy', LoaderCircle],
  PAUSED: ['Paused', 'warn', CirclePause],
  KILLING: ['Killing', 'warn', LoaderCircle],
  FAILED_FINISHING: ['Failed, finishing', 'bad', CircleAlert],
  SUCCEEDED: ['Succeeded', 'good', CircleCheck],
  FAILED_SUCCEEDED: ['Failed, accepted', 'warn', CircleAlert],
  FAILED: ['Failed', 'bad', CircleX],
  KILLED: ['Killed', 'warn', CircleStop],
  CANCELLED: ['Cancelled', 'idle', Ban],
  SKIPPED: ['Skipped', 'idle', SkipForward],
  DISABLED: ['Disabled', 'idle', CircleMinus],
};

export const statusWord = (status: Status): string => LOOKS[status][0];
export const toneOf = (status: Status): Tone => LOOKS[status][1];

/** Give `labelled` unless the status stands in words beside the icon. */
export function StatusIcon({ status, labelled }: { status: Status; labelled?: boolean }): ReactNode {
  const [word, tone, Icon] = LOOKS[status];
  const className = `status-icon ${tone}${Icon === LoaderCircle ? ' spin' : ''}`;
  return labelled ? <Icon className={className} role="img" aria-label={word} /> : <Icon className={className} />;
}

export function StatusBadge({ status, plain }: { status: Status; plain?: boolean }): ReactNode {
  return (
    <span className={`${plain ? 'status' : 'badge'} ${toneOf(status)}`}>
      <StatusIcon status={status} />
      {statusWord(status)}
    </span>
  );
}

/** Shares of a whole. The figures must also stand in words nearby. */
export function Meter({ total, parts }: { total: number; parts: [Tone, number][] }): ReactNode {
  return (
    <span className="meter" aria-hidden>
      {parts.map(
        ([tone, value]) =>
          value > 0 && <span key={tone} className={tone} style={{ width: `${(100 * value) / total}%` }} />,
      )}
    </span>
  );
}
