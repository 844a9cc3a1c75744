import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { formatBytes } from '../../model/limits.js';
import { call } from '../api/call.js';
import { LIVE, queries, useChange } from '../api/hooks.js';
import { saveFile } from '../ui/format.js';
import { Loaded, Refused } from '../ui/states.js';
import { LogView } from './log-view.js';

interface Attempt {
  run: string;
  job: string;
  attempt: number;
}

interface Held {
  text: string;
  /** Where the text starts in the log, and where it ends, in bytes. */
  offset: number;
  next: number;
  complete: boolean;
}

const SLICE_BYTES = 512 * 1024;

/** Adds what the log has gained. With nothing held, it reads only the end, where the error usually is. */
async function readOn(attempt: Attempt, held: Held | undefined): Promise<Held> {
  if (!held) return call('showLog', { ...attempt, tail: SLICE_BYTES / 2, length: SLICE_BYTES });
  let all = held;
  while (!all.complete) {
    const { text, offset, next, complete } = await call('showLog', {
      ...attempt,
      offset: all.next,
      length: SLICE_BYTES,
    });
    all = { text: all.text + text, offset: all.offset, next, complete };
    if (next - offset < SLICE_BYTES) break;
  }
  return all;
}

const START: Held = { text: '', offset: 0, next: 0, complete: false };

export function JobLog({ tools, ...attempt }: Attempt & { tools: ReactNode }): ReactNode {
  const [whole, setWhole] = useState(false);
  const queryKey = ['log', attempt, whole];
  const log = useQuery({
    queryKey,
    queryFn: () => readOn(attempt, queries.getQueryData<Held>(queryKey) ?? (whole ? START : undefined)),
    refetchInterval: ({ state }) => !state.data?.complete && LIVE,
    gcTime: 10_000,
  });
  const download = useChange(
    () => readOn(attempt, START),
    ({ text }) => saveFile(`${attempt.run}-${attempt.job}-${attempt.attempt}.log`, [text]),
  );
  return (
    <Loaded query={log}>
      {({ text, offset, complete }) => (
        <LogView
          text={text}
          live={!complete}
          tools={tools}
          onDownload={download.mutate}
          before={
            <>
              <Refused error={download.error} />
              {offset > 0 && (
                <button type="button" className="more" onClick={() => setWhole(true)}>
                  Load the earlier {formatBytes(offset)}
                </button>
              )}
            </>
          }
        />
      )}
    </Loaded>
  );
}
