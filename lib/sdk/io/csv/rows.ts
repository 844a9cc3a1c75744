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

type Found = (cells: string[] | undefined, end: number) => void;

/**
 * Gives a function that calls `found` for each whole row with the index past its end. An empty row is undefined.
 * One parser serves all blocks: V8 keeps a dead one for long, and with it every row that it found.
 */
export function rowSplitter({ delimiter, newline }: Dialect): (text: string, isLast: boolean, found: Found) => void {
  let current: { text: string; found: Found };
  const step = ({ data, errors, meta: { cursor: end } }: Papa.ParseStepResult<string[][]>): void => {
    const cells = data[0] as string[];
    const last = cells.length - 1;
    // Rows are split at LF so that a file may mix LF and CRLF. A CR inside quotes is data.
    if (cells[last]?.endsWith('\r') && !current.text.slice(Math.max(0, end - 4), end).includes('\r"'))
      cells[last] = (cells[last] as string).replace(/\r+$/, '');
    current.found(errors.length > 0 ? BROKEN_QUOTES : cells.every(isBlank) ? undefined : cells, end);
  };
  const parser = new Papa.Parser({ delimiter, newline, step });
  return (text, isLast, found) => {
    current = { text, found };
    parser.parse(text, 0, !isLast);
  };
}
