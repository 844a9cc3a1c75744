import * as z from 'zod';
import { invalid } from '../../model/errors.js';
import { skipSeriesOf } from '../../runtime/chunks/records.js';
import { readFacts } from '../../runtime/facts.js';
import { readPass } from '../../runtime/pass.js';
import { readSkips } from '../../store/skips.js';
import { operation, pageOf, paging } from '../operation.js';
import { skipView, viewSkip } from '../views/skips.js';

export const listSkips = operation({
  summary: 'The items that a chunk step skipped, each with its error',
  method: 'get',
  path: '/runs/{run}/skips',
  role: 'viewer',
  input: z.strictObject({ run: z.string(), job: z.string(), ...paging(100, 200) }),
  output: pageOf(skipView),
  async handle(services, { run, job: name, limit, cursor }) {
    const pass = await readPass(services, run);
    const node = pass.graph.named(name);
    const { spec } = node;
    if (spec.kind !== 'chunks' && !(spec.kind === 'fanOut' && spec.chunks))
      throw invalid(`Job "${name}" is not a chunk step, so it skips no items.`, 'job');
    const { job } = await readFacts(pass, node);
    const series = skipSeriesOf(spec, job);
    if (!series) return { items: [], cursor: null };
    const page = await readSkips(services, series.key, { limit, cursor, most: series.count });
    return { items: page.items.map(viewSkip), cursor: page.cursor ?? null };
  },
});
