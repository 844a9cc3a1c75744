import Papa from 'papaparse';
import type { Newline } from '../text-file.js';

export interface Dialect {
  delimiter: string;
  newline: Newline;
}

/** A row whose quotes do not pair up. There is no telling where it ends. */
export const BROKEN_QUOTES: string[] = [];

export function isBlank(cell: string): boolean {
  return cell.trim() === '';
}

/** Calls `found` for each whole row with the index past its end. An empty row is undefined. */
export function splitRows(
  text: string,
  { delimiter, newline }: Dialect,
  isLast: boolean,
  found: (cells: string[] | undefined, end: number) => void,
): void {
  const step = ({ data, errors, meta: { cursor: end } }: Papa.ParseStepResult<string[][]>): void => {
    const cells = data[0] as string[];
    const last = cells.length - 1;
    // Rows are split at LF so that a file may mix LF and CRLF. A CR inside quotes is data.
    if (cells[last]?.endsWith('\r') && !text.slice(Math.max(0, end - 4), end).includes('\r"'))
      cells[last] = (cells[last] as string).replace(/\r+$/, '');
    found(errors.length > 0 ? BROKEN_QUOTES : cells.every(isBlank) ? undefined : cells, end);
  };
  new Papa.Parser({ delimiter, newline, step }).parse(text, 0, !isLast);
}
