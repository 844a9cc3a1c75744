import { type PassRef, Signal } from '../model/events.js';
import type { Json } from '../model/json.js';
import { isFinal } from '../model/status.js';
import { readFacts } from './facts.js';
import { leaveJob, retryLater } from './job-step.js';
import { attemptJob, settleJob } from './job-writes.js';
import { closingOf } from './kinds/index.js';
import { enterPass, type Invocation } from './pass.js';
import { poolFor } from './pools/dispatch.js';
import { queueJob } from './pools/steps.js';
import type { Services } from './services.js';
import { held } from './waiting.js';

/** The state that ends a job whose parts have ended: it closes an embedded flow, or reduces a fan-out. */
export async function closeStep(services: Services, at: PassRef, index: number, invocation: Invocation): Promise<Json> {
  for (;;) {
    const pass = await enterPass(services, at);
    const node = pass.graph.at(index);
    const facts = await readFacts(pass, node);
    const { job } = facts;
    if (isFinal(job.status)) return leaveJob(pass, node, job);
    if (facts.leaseIsLive) throw held({ on: 'job', job: index });
    if (!job.open) return retryLater(pass, node);
    const closing = job.lease ? ({ status: 'LOST' } as const) : await closingOf(pass, node, job);
    if ('on' in closing) throw held(closing);
    if ('again' in closing) throw new Signal('Yielded', `Job "${node.name}" has more parts to run.`);
    if ('status' in closing) await settleJob(pass, facts, closing);
    else if (poolFor(pass, node, 'close')) await queueJob(pass, facts, 'close');
    else await attemptJob(pass, facts, { ...job, phase: closing.phase }, invocation, closing.work);
  }
}
