import { formatTime } from '../model/cron/template.js';
import { Zone } from '../model/cron/zone.js';

let ownZone: string | undefined;

/** Azkaban reads and shows times in its server's zone. */
export function serverZone(): string {
  ownZone ??= Intl.DateTimeFormat().resolvedOptions().timeZone ?? 'UTC';
  return ownZone;
}

const FIELDS = {
  timestamp: 'yyyy-MM-ddTHH:mm:ss.SSSXXX',
  year: 'yyyy',
  month: 'MM',
  day: 'dd',
  hour: 'HH',
  minute: 'mm',
  second: 'ss',
  milliseconds: 'SSS',
};

/** An instant as a zone's clocks show it. */
export function clockFace(time: number, timezone: string): Record<string, string> {
  const zone = Zone.named(timezone);
  const fields = Object.entries(FIELDS).map(([name, pattern]) => [name, formatTime(time, zone, pattern)]);
  return { ...Object.fromEntries(fields), timezone };
}
