import type { RunRecord } from '../model/records.js';
import type { Services } from '../runtime/services.js';
import { wakeAll } from '../runtime/waiting.js';
import { updateRun } from '../store/runs.js';

export function nextPass({ clock, presence }: Services, before?: RunRecord['pass']): RunRecord['pass'] {
  return { number: (before?.number ?? 0) + 1, at: clock.now(), starter: presence.id };
}

/** Starts the execution of the run's current pass. The run is stored already, so if this fails the sweep tries again. */
export async function startPass({ machines, report }: Services, run: RunRecord, replaces?: string): Promise<void> {
  const input = { run: run.id, pass: run.pass.number };
  // At most 80 characters; the id's end is what makes it unique.
  const name = `${run.id.slice(-70)}-${run.pass.number}`;
  await machines.start({ machine: run.machine, name, input, replaces }).catch(report);
}

/**
 * Hands a run to a new pass, together with any other change to its header. Admission makes this safe at any moment:
 * the new pass repeats nothing, and the old one starts nothing more. `change` returns undefined to leave all as it is.
 */
export async function replacePass(
  services: Services,
  id: string,
  change: (run: RunRecord) => RunRecord | undefined | Promise<RunRecord | undefined>,
  place: 'beside the old' | 'here' = 'beside the old',
): Promise<RunRecord> {
  let replaced: RunRecord['pass'] | undefined;
  const run = await updateRun(services.store, id, async (before) => {
    const changed = await change(before);
    replaced = changed && before.pass;
    return changed && { ...changed, pass: nextPass(services, before.pass) };
  });
  if (!replaced) return run;
  await startPass(services, run, place === 'here' ? undefined : replaced.execution);
  await wakeAll(services, id);
  return run;
}
