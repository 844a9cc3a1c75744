import { conflict } from '../../model/errors.js';
import { instanceKey } from '../../model/identity.js';
import { countsOf } from '../../model/subtasks/marks.js';
import { asProgress, type Edit, type Plan, type Sealed, sealedOf } from '../../model/subtasks/records.js';
import { readWorkers, tallyOf } from '../../store/subtasks.js';
import type { Carry, RestartFacts } from '../kinds/restart.js';
import { specOf } from './list.js';
import { failureOfSubtasks, subtasks } from './verdict.js';

/** What has changed since the list was sealed, if anything. The runner reads the files, as only it may. */
async function changeSince({ services, run }: RestartFacts, { params, sources }: Sealed): Promise<string | undefined> {
  if (params !== instanceKey(run.params)) return 'The parameters have';
  if (sources.length === 0) return undefined;
  const { projectSecrets: hiddenEnv } = (await services.flows.get(run)).spec;
  const { project, bundle } = run;
  const source = await services.machines.askRunner(run.runner, { op: 'sources', project, bundle, sources, hiddenEnv });
  return source ? `The file ${source} has` : undefined;
}

export async function restartFanOut(facts: RestartFacts): Promise<Carry> {
  const { services, job, node, choices, inDoubt, fromScratch, reopen, before } = facts;
  const sealed = sealedOf(job);
  if (!sealed) return {};
  const tally = tallyOf(sealed.tally, await readWorkers(services.store, sealed));
  const counts = countsOf(tally, true);
  // A run that ended before this job began has left its decisions to this one.
  const pending = sealed.plan ?? { edits: [], narrow: false };
  const carry = (plan: Plan): Carry['keep'] => ({ progress: asProgress({ ...sealed, plan }) });
  if (reopen && !fromScratch)
    return { keep: carry({ ...pending, edits: [...pending.edits, reopen as unknown as Edit], narrow: true }) };

  const doubt = counts.inDoubt > 0 ? subtasks(counts.inDoubt) : inDoubt ? 'the reduce' : undefined;
  if (fromScratch)
    return { doubt, notes: [`It splits again, and its ${subtasks(counts.succeeded)} that succeeded are not kept.`] };
  if (inDoubt && choices.inDoubt === 'succeeded' && !choices.resplit && !failureOfSubtasks(specOf(node), tally))
    return { doubt, done: true };

  const resplit = choices.resplit ?? pending.resplit;
  const change = resplit === undefined && (await changeSince(facts, sealed));
  if (change) {
    const message = `${change} changed since run ${sealed.sealedIn} sealed the list of "${node.name}". Restart with --resplit to split again and keep the subtasks that succeeded, by id, or with --no-resplit to finish the sealed list.`;
    throw conflict('SourceChanged', message, before.run.id);
  }
  const kept = `${counts.succeeded.toLocaleString('en')} of ${subtasks(counts.total)}`;
  const note = resplit
    ? `It splits again. The ${kept} that succeeded are matched by id and kept.`
    : `It works on the list that run ${sealed.sealedIn} sealed, and keeps the ${kept} that succeeded.`;
  return {
    doubt,
    notes: [note],
    keep: carry({ edits: pending.edits, narrow: false, inDoubt: choices.inDoubt, resplit }),
  };
}
