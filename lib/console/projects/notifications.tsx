import { BellOff } from 'lucide-react';
import type { ReactNode } from 'react';
import { usePages } from '../api/hooks.js';
import { Empty } from '../ui/states.js';
import { Paged, Table } from '../ui/table.js';
import { Ago, Time } from '../ui/time.js';

/** The alerts of a project, so that one that never arrived can be seen. */
export function Notifications({ project }: { project: string }): ReactNode {
  return (
    <Paged pages={usePages('listNotifications', { project })}>
      {(notices) => (
        <Table
          label="Notifications"
          rows={notices}
          keyOf={({ id, to }) => `${id} ${to}`}
          empty={<Empty icon={BellOff} title="Nothing was sent in the last 30 days" />}
          columns={[
            { title: 'When', look: 'minor', cell: ({ createdAt }) => <Time at={createdAt} /> },
            { title: 'To', cell: ({ to }) => to },
            {
              title: 'Subject',
              look: 'wide',
              cell: ({ subject, error, sentAt }) => (
                <>
                  {subject}
                  {!sentAt && <div className="toned bad">{error}</div>}
                </>
              ),
            },
            {
              title: 'Delivery',
              cell: ({ status, nextAttemptAt }) => (
                <>
                  {status}
                  {nextAttemptAt && (
                    <>
                      , next try <Ago at={nextAttemptAt} />
                    </>
                  )}
                </>
              ),
            },
          ]}
        />
      )}
    </Paged>
  );
}
