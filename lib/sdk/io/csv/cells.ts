import type { ReadCsvOptions } from '../csv.js';
import { quoted } from '../schema.js';
import { Fault } from '../text-cursor.js';

/* Numbers, dates and booleans as people and spreadsheets write them. Text that has two meanings is never guessed at. */

type DecimalMark = '.' | ',';

const SPELLINGS: Record<DecimalMark, RegExp> = {
  '.': /^[-+]?(?:\d+|[1-9]\d{0,2}([,\s'’])(?:\d{2,3}\1)*\d{3}|(?=\.\d))(?:\.\d*)?(?:e[-+]?\d+)?$/i,
  ',': /^[-+]?(?:\d+|[1-9]\d{0,2}([.\s'’])(?:\d{3}\1)*\d{3}|(?=,\d))(?:,\d*)?(?:e[-+]?\d+)?$/i,
};

/** A doubt concerns the whole file, so skipping the row would only hide it. */
function ambiguous(text: string, meanings: string, option: string): Fault {
  return new Fault('AmbiguousCell', `${quoted(text)} may be ${meanings}. Give readCsv ${option}.`, { fatal: true });
}

function badCell(text: string, why: string): Fault {
  return new Fault('BadCell', `${quoted(text)} ${why}.`);
}

function plainDigits(text: string, mark: DecimalMark): string | undefined {
  if (!SPELLINGS[mark].test(text)) return undefined;
  return mark === '.' ? text.replace(/[,\s'’]/g, '') : text.replace(/[.\s'’]/g, '').replace(',', '.');
}

/** Reads the numbers of one file. */
export class NumberReader {
  private sawDecimalComma = false;

  constructor(
    private readonly decimal: DecimalMark | undefined,
    private readonly delimiter: string,
  ) {}

  number(text: string): number {
    const digits = this.digits(text);
    const value = Number(digits);
    if (/^[-+]?\d\.\d{1,5}E\+(?:1[1-9]|[2-9]\d)$/.test(digits))
      throw badCell(text, 'is a long number that a spreadsheet has rounded; export the column as text');
    if (Math.abs(value) > Number.MAX_SAFE_INTEGER && (!/e/i.test(digits) || !Number.isFinite(value)))
      throw badCell(text, 'has too many digits for a number; read it as a string or a bigint');
    return value;
  }

  bigint(text: string): bigint {
    const digits = this.digits(text).replace(/\.0*$/, '');
    if (!/^[-+]?\d+$/.test(digits)) throw badCell(text, 'is not a whole number');
    return BigInt(digits);
  }

  private digits(cell: string): string {
    if (this.decimal !== ',' && /^-?\d+(?:\.\d\d?)?$/.test(cell)) return cell;
    // A typesetter's minus, an accountant's brackets, and the trailing minus of bank statements.
    const text = cell.replace(/^\u2212(.+)$|^\((.+)\)$|^(.+)-$/, '-$1$2$3');
    if (this.decimal) {
      const digits = plainDigits(text, this.decimal);
      if (digits === undefined) throw badCell(cell, `is not a number with "${this.decimal}" as its decimal mark`);
      return digits;
    }
    const withPoint = plainDigits(text, '.');
    const withComma = plainDigits(text, ',');
    if (withPoint === undefined) {
      if (withComma === undefined) throw badCell(cell, 'is not a number');
      this.sawDecimalComma = true;
      return withComma;
    }
    // Where commas part the cells, a point is a decimal point unless the file has shown otherwise.
    const isPlain = this.delimiter === ',' && !text.includes(',') && !this.sawDecimalComma;
    if (withComma === undefined || withComma === withPoint || isPlain) return withPoint;
    throw ambiguous(cell, `${withPoint} or ${withComma}`, "decimal: '.' or decimal: ','");
  }
}

const BOOLEANS = new Map([
  ...['true', 'yes', 'y', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'n', '0'].map((word) => [word, false] as const),
]);

export function readBoolean(text: string): boolean {
  const value = BOOLEANS.get(text.toLowerCase());
  if (value === undefined) throw badCell(text, 'is not true, false, yes, no, 1 or 0');
  return value;
}

type DateOrder = ReadCsvOptions['dateOrder'];

function dayParts(text: string, order: DateOrder): string[] {
  const yearFirst = /^(\d{4})([-/.]) ?(\d\d?)\2 ?(\d\d?)\.?$/.exec(text);
  if (yearFirst) return [yearFirst[1], yearFirst[3], yearFirst[4]] as string[];
  const [, first, , second, year] = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})$/.exec(text) ?? [];
  if (!first || !second || !year) throw badCell(text, 'is not a date with a four-digit year, such as 2027-01-31');
  if (!order && Number(first) <= 12 && Number(second) <= 12 && Number(first) !== Number(second))
    throw ambiguous(text, 'day first or month first', "dateOrder: 'dmy' or dateOrder: 'mdy'");
  return (order ? order === 'dmy' : Number(first) > 12) ? [year, second, first] : [year, first, second];
}

/** The day as YYYY-MM-DD. A spreadsheet may have added midnight to it. */
export function readDay(text: string, order: DateOrder): string {
  const day = dayParts(text.replace(/[T ]0?0:00(?::00(?:\.0+)?)?$/, ''), order)
    .map((part) => part.padStart(2, '0'))
    .join('-');
  if (new Date(day).toJSON()?.slice(0, 10) !== day) throw badCell(text, 'is not a day of the calendar');
  return day;
}

/** A day alone is its midnight in UTC. */
export function readInstant(text: string, order: DateOrder): Date {
  const [, day, time, zone] = /^(.+?)[T ](\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[-+]\d\d:?\d\d)?$/.exec(text) ?? [];
  if (!day || !time) return new Date(readDay(text, order));
  if (!zone) throw badCell(text, 'has no time zone; add Z or an offset, or read it as a string');
  const instant = new Date(`${readDay(day, order)}T${time.replace(/^\d:/, '0$&')}${zone}`);
  if (Number.isNaN(instant.getTime())) throw badCell(text, 'is not a time of day');
  return instant;
}
