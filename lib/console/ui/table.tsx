import type { ReactNode } from 'react';
import type { Pages } from '../api/hooks.js';
import { Loaded } from './states.js';

interface Column<Row> {
  title: string;
  cell(row: Row): ReactNode;
  /** `minor` is left out on a phone and `phone` elsewhere; `end` is set to the right; `wide` takes the spare width. */
  look?: 'minor' | 'end' | 'wide' | 'minor wide' | 'minor end' | 'phone end';
}

interface TableProps<Row> {
  label: string;
  rows: readonly Row[];
  columns: (Column<Row> | false)[];
  keyOf(row: Row, index: number): string | number;
  empty?: ReactNode;
}

export function Table<Row>({ label, rows, columns, keyOf, empty }: TableProps<Row>): ReactNode {
  if (rows.length === 0) return empty;
  const shown = columns.filter((column) => column !== false);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div className="table" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ title, look }) => (
              <th key={title} scope="col" className={look}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={keyOf(row, index)}>
              {shown.map(({ title, look, cell }) => (
                <td key={title} className={look}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Paged<Row>({ pages, children }: { pages: Pages<Row>; children(rows: Row[]): ReactNode }): ReactNode {
  return (
    <Loaded query={pages}>
      {(rows) => (
        <>
          {(rows.length > 0 || !pages.hasMore) && children(rows)}
          {pages.hasMore && (
            <button type="button" className="more" onClick={() => pages.more()}>
              Show more
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}
