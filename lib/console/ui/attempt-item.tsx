import type { ComponentProps, ReactNode } from 'react';
import { Elapsed, Time } from './time.js';
import { Failure } from './values.js';

type Tried = ComponentProps<typeof Elapsed>['of'] & { error: ComponentProps<typeof Failure>['error'] | null };

/** One attempt of a job or a subtask, in a list. `children` lead its line. */
export function AttemptItem({ of, children }: { of: Tried; children: ReactNode }): ReactNode {
  return (
    <li>
      <div className="row">
        {children}
        <span className="muted push">
          <Time at={of.startedAt} /> · <Elapsed of={of} />
        </span>
      </div>
      {of.error && <Failure error={of.error} />}
    </li>
  );
}
