import { listSkips } from '../../api/operations/skips.js';
import { withConnection } from '../connection.js';
import { note, plain, printResult } from '../output.js';
import type { CommonOptions } from '../usage/define.js';

export async function skips(
  run: string,
  job: string,
  options: CommonOptions & { limit?: string; cursor?: string },
): Promise<void> {
  const { limit, cursor } = options;
  const page = await withConnection(options, (connection) => connection.call(listSkips, { run, job, limit, cursor }));
  printResult(options, page, ({ items }) => {
    const entries = items.map(({ position, place, partition, phase, item, error }) => {
      const where = [partition && `Partition ${partition}`, `Item ${position}`, phase !== 'read' && place];
      const lines = [`${where.filter(Boolean).join(' · ')} · ${phase}`, `${error.code}: ${error.message}`, item];
      return plain(lines.filter(Boolean).join('\n')).replaceAll('\n', '\n  ');
    });
    return entries.join('\n') || 'No item was skipped.';
  });
  if (page.cursor && !options.json) note(`More: add --cursor ${page.cursor}`);
}
