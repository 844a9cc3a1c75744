export function serverZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone;
}

export function isZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

type Field = 'year' | 'month' | 'day' | 'hour' | 'minute' | 'second' | 'milliseconds' | 'timezone' | 'timestamp';

const formats = new Map<string, Intl.DateTimeFormat>();

/** An instant as a zone's clocks show it, zero-padded. */
export function clockFace(time: number, timezone: string): Record<Field, string> {
  const format =
    formats.get(timezone) ?? new Intl.DateTimeFormat('en', { timeZone: timezone, timeZoneName: 'longOffset' });
  formats.set(timezone, format);
  const [offset, sign, hours, minutes] = /([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? ['Z', '+', '0', '0'];
  const shift = Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  const local = new Date(time + shift).toISOString().slice(0, -1);
  const [year = '', month = '', day = '', hour = '', minute = '', second = '', milliseconds = ''] = local.split(/\D/);
  const timestamp = local + (shift === 0 ? 'Z' : offset);
  return { year, month, day, hour, minute, second, milliseconds, timezone, timestamp };
}
