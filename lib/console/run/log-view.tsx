import { useVirtualizer } from '@tanstack/react-virtual';
import { Download, ScrollText } from 'lucide-react';
import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from 'react';
import { SearchBox } from '../ui/form.js';
import { count } from '../ui/format.js';
import { Empty } from '../ui/states.js';

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes start with ESC
const TERMINAL_CODES = /\u001b\[[0-9;?]*[A-Za-z]/g;

/** A longer line is shown in pieces, so that only what is on the screen is laid out. */
const PIECE = /.{1,4000}/gsu;

function linesOf(text: string, search: string): string[] {
  if (text === '') return [];
  const wanted = search.toLowerCase();
  return text
    .replace(TERMINAL_CODES, '')
    .replace(/\r?\n$/, '')
    .split(/\r?\n|\r/)
    .filter((line) => wanted === '' || line.toLowerCase().includes(wanted))
    .flatMap((line) => (line.length > 4000 ? (line.match(PIECE) ?? []) : line));
}

interface LogViewProps {
  text: string;
  /** More may follow. */
  live: boolean;
  tools?: ReactNode;
  /** Shown above the lines. */
  before?: ReactNode;
  onDownload(): void;
}

/** Opens at the end, and follows it until the reader scrolls away. */
export function LogView({ text, live, tools, before, onDownload }: LogViewProps): ReactNode {
  const [search, setSearch] = useState('');
  const lines = useMemo(() => linesOf(text, search), [text, search]);
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const rows = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => 19,
    overscan: 20,
  });
  const height = rows.getTotalSize();
  useLayoutEffect(() => {
    if (following.current) scroller.current?.scrollTo({ top: height });
  }, [height]);

  return (
    <div className="log">
      <div className="toolbar">
        <SearchBox label="Filter lines" value={search} onChange={setSearch} />
        {search && <span className="muted number">{count(lines.length)} found</span>}
        {tools}
        {live && <span className="badge busy">● Live</span>}
        <button
          type="button"
          className="button quiet icon"
          aria-label="Download the log"
          title="Download the log"
          onClick={onDownload}
        >
          <Download />
        </button>
      </div>
      {before}
      <div
        ref={scroller}
        className="log-lines"
        role="log"
        aria-label="Log"
        aria-live="off"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
        tabIndex={0}
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
          following.current = scrollHeight - scrollTop - clientHeight < 40;
        }}
      >
        {lines.length === 0 && (
          <Empty
            icon={ScrollText}
            title={search ? 'No line matches' : live ? 'Nothing is logged yet' : 'Nothing was logged'}
          />
        )}
        <div className="virtual" style={{ height }}>
          {rows.getVirtualItems().map(({ index, start }) => (
            <div key={index} ref={rows.measureElement} data-index={index} className="log-line" style={{ top: start }}>
              {lines[index]}
            </div>
          ))}
        </div>
      </div>
    </div>
  );
}
