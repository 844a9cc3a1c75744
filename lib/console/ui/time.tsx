import { type ReactNode, useEffect, useState } from 'react';
import { formatDuration } from '../../model/duration.js';
import { setting, useSetting } from './setting.js';

export const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const zoneSetting = setting('zone');

const formats = new Map<string, Intl.DateTimeFormat>();

/** `2031-03-01 02:00:00`, which is how Swedish writes a time. */
export function clockTime(at: string | number, timeZone: string): string {
  const format =
    formats.get(timeZone) ?? new Intl.DateTimeFormat('sv-SE', { dateStyle: 'short', timeStyle: 'medium', timeZone });
  formats.set(timeZone, format);
  return format.format(new Date(at));
}

export function useZone(): string {
  return useSetting(zoneSetting) ?? LOCAL_ZONE;
}

/** The present time, renewed at the given interval, or held if there is none. */
export function useNow(every: number | false): number {
  const [, tick] = useState(0);
  useEffect(() => {
    if (!every) return;
    const timer = setInterval(() => tick(Date.now()), every);
    return () => clearInterval(timer);
  }, [every]);
  return Date.now();
}

export const NOTHING = <span className="muted">–</span>;

export function Time({ at, zone }: { at: string | null; zone?: string }): ReactNode {
  const shown = useZone();
  if (!at) return NOTHING;
  return (
    <time dateTime={at} title={at}>
      {clockTime(at, zone ?? shown)}
    </time>
  );
}

export function Ago({ at }: { at: string | null }): ReactNode {
  const now = useNow(5000);
  const zone = useZone();
  if (!at) return NOTHING;
  const ahead = Date.parse(at) - now;
  const span = formatDuration(Math.round(Math.abs(ahead) / 1000) * 1000).replace(/m\d+s$/, 'm');
  return (
    <time dateTime={at} title={`${clockTime(at, zone)} ${zone}`}>
      {Math.abs(ahead) < 5000 ? 'just now' : ahead > 0 ? `in ${span}` : `${span} ago`}
    </time>
  );
}

export interface Span {
  startedAt: string | null;
  endedAt: string | null;
}

/** How long something took, or has taken so far. */
export function Elapsed({ of: { startedAt, endedAt } }: { of: Span }): ReactNode {
  const now = useNow(startedAt !== null && endedAt === null && 1000);
  if (!startedAt) return NOTHING;
  const took = Math.max(0, (endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt));
  return <span className="number">{formatDuration(endedAt || took < 1000 ? took : took - (took % 1000))}</span>;
}
