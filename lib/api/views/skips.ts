import * as z from 'zod';
import { SKIP_PHASES } from '../../model/chunks.js';
import type { StoredSkip } from '../../store/skips.js';

export const skipView = z.object({
  position: z.int().describe('Which record of the input it was, counted from 1'),
  place: z.string().nullable().describe('The file and line'),
  partition: z.string().nullable(),
  phase: z.enum(SKIP_PHASES),
  item: z.string().nullable().describe('The item as it was read, cut short if it is long'),
  error: z.object({ code: z.string(), message: z.string() }),
  run: z.string().describe('The run that skipped it'),
});

export function viewSkip(skip: StoredSkip): z.infer<typeof skipView> {
  const { position, place = null, partition = null, phase, item = null, error, run } = skip;
  return { position, place, partition, phase, item, error, run };
}
