import { listNotifications } from '../../api/operations/notifications.js';
import { withConnection } from '../connection.js';
import { printResult } from '../output.js';
import { cell, table } from '../render.js';
import { notePage, type PageOptions } from './schedules.js';

export async function notifications(project: string, options: PageOptions): Promise<void> {
  const { limit, cursor } = options;
  const page = await withConnection(options, (connection) =>
    connection.call(listNotifications, { project, limit, cursor }),
  );
  const rows = page.items.map(({ createdAt, status, to, subject, attempts, error }) => [
    createdAt,
    status,
    cell(to, 50),
    cell(subject),
    error ? cell(`try ${attempts}: ${error}`) : '',
  ]);
  printResult(options, page, () =>
    rows.length === 0 ? 'No notifications.' : table(rows, ['CREATED', 'STATUS', 'TO', 'SUBJECT', 'ERROR']),
  );
  notePage(options, page.cursor);
}
