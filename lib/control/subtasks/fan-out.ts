import { invalid } from '../../model/errors.js';
import type { JobNode } from '../../model/graph.js';
import { currentJob, type JobRecord } from '../../model/records.js';
import { isFinal } from '../../model/status.js';
import { type Sealed, sealedOf } from '../../model/subtasks/records.js';
import { ABSENT } from '../../ports/store.js';
import { type Pass, readPass } from '../../runtime/pass.js';
import type { Services } from '../../runtime/services.js';
import { jobKey } from '../../store/jobs.js';

/** One fan-out job of one run, as it has just been read. */
export interface FanOut {
  pass: Pass;
  node: JobNode;
  job: JobRecord;
  version: number;
  /** Undefined until a split has ended. */
  sealed: Sealed | undefined;
  /** What is unfinished will not run in this run. */
  ended: boolean;
}

export async function readFanOut(services: Services, run: string, name: string): Promise<FanOut> {
  const pass = await readPass(services, run);
  const node = pass.graph.named(name);
  if (node.spec.kind !== 'fanOut') {
    const others = pass.graph.jobs.filter(({ spec }) => spec.kind === 'fanOut').map((job) => `"${job.name}"`);
    const hint = others.length > 0 ? ` These have: ${others.slice(0, 10).join(', ')}.` : '';
    throw invalid(`Job "${name}" is no fan-out, so it has no subtasks.${hint}`, 'job');
  }
  const item = await services.store.get<JobRecord>(jobKey(run, node.index));
  const job = currentJob(item?.data, pass.run);
  const ended = isFinal(job.status) || job.keptAs !== undefined;
  return { pass, node, job, version: item?.version ?? ABSENT, sealed: sealedOf(job), ended };
}
