import type { ReactNode } from 'react';
import { isFinal } from '../../model/status.js';
import { CALM, usePages } from '../api/hooks.js';
import { count } from '../ui/format.js';
import { Paged } from '../ui/table.js';
import { Code, Failure } from '../ui/values.js';
import type { JobTabProps } from './job-tabs.js';

/** The items that a chunk step left out, each with its error. */
export function Skips({ run, job }: JobTabProps): ReactNode {
  return (
    <Paged pages={usePages('listSkips', { run, job: job.name }, !isFinal(job.status) && CALM)}>
      {(skips) => (
        <ul className="items">
          {skips.map(({ partition, position, place, phase, error, item }) => (
            <li key={`${partition} ${position} ${phase}`}>
              <p className="muted">
                Item {count(position)}
                {partition && ` of ${partition}`}
                {place && ` (${place})`}, skipped in {phase}
              </p>
              <Failure error={error} />
              {item !== null && <Code text={item} />}
            </li>
          ))}
        </ul>
      )}
    </Paged>
  );
}
