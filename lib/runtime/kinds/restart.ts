import type { JobNode } from '../../model/graph.js';
import type { JsonObject } from '../../model/json.js';
import type { JobRecord, RunRecord } from '../../model/records.js';
import type { Services } from '../services.js';

/** What the person who restarts has decided. */
export interface RestartChoices {
  /** What became of work whose worker died. */
  inDoubt?: 'rerun' | 'succeeded' | undefined;
  /** Whether a fan-out splits again. False keeps the sealed list although its source has changed. */
  resplit?: boolean | undefined;
}

/** A job that a restart will run again, as the instance's earlier runs left it. */
export interface RestartFacts {
  services: Services;
  /** The run that `job` is from, and the job's place in it. Its kind is that of `node`. */
  before: { run: RunRecord; node: JobNode };
  /** A job that did not start in that run still holds the `state` and `progress` that it was given. */
  job: JobRecord;
  /** The new run, which is not stored yet and may never be. */
  run: RunRecord;
  node: JobNode;
  choices: RestartChoices;
  /** The job failed with `InDoubt`, in that run or in an earlier one that no choice has settled. */
  inDoubt: boolean;
  /** Its work is to be done anew, so nothing of it may be resumed. */
  fromScratch: boolean;
  /** Set when the restart was asked for to reopen a part of this job, which may have succeeded. */
  reopen: JsonObject | undefined;
}

/** What a job takes into a restart. */
export interface Carry {
  /** Fields for its new record. `ctx.state` and `progress` carry over by themselves unless it is done from scratch. */
  keep?: Partial<JobRecord> | undefined;
  /** The work that may or may not have happened, such as "3 subtasks". It is refused unless `choices.inDoubt` is set. */
  doubt?: string | undefined;
  /** Nothing is left to run: the job counts as succeeded. */
  done?: boolean | undefined;
  /** Sentences for the user on what is kept and what is repeated. */
  notes?: string[] | undefined;
}
