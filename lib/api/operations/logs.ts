import * as z from 'zod';
import { notFound } from '../../model/errors.js';
import { isFinal } from '../../model/status.js';
import { readFacts } from '../../runtime/facts.js';
import { readPass } from '../../runtime/pass.js';
import { logLength, readLog } from '../../store/logs.js';
import { operation, wholeNumber } from '../operation.js';

const MOST_BYTES = 512 * 1024;

export const showLog = operation({
  summary: "A part of an attempt's log",
  method: 'get',
  path: '/runs/{run}/log',
  role: 'viewer',
  input: z.strictObject({
    run: z.string(),
    job: z.string(),
    attempt: wholeNumber.min(1).optional().describe('The latest by default'),
    offset: wholeNumber.default(0),
    tail: wholeNumber.optional().describe('Start this many bytes before the end, in place of `offset`'),
    length: wholeNumber.min(1).max(MOST_BYTES).default(MOST_BYTES),
  }),
  output: z.object({
    attempt: z.int(),
    text: z.string(),
    offset: z.int(),
    next: z.int().describe('The offset to ask for next, in bytes'),
    complete: z.boolean().describe('The attempt has ended and nothing follows this text'),
  }),
  async handle(services, { run, job: name, attempt: asked, offset: start, tail, length }) {
    const pass = await readPass(services, run);
    const node = pass.graph.named(name);
    const { job } = await readFacts(pass, node);
    if (asked !== undefined && asked > job.attempts)
      throw notFound(`Job "${name}" has made ${job.attempts} attempts in run ${run}, so there is no attempt ${asked}.`);
    const attempt = asked ?? job.attempts;
    // A job that a restart kept wrote its log in the run that did the work.
    const source = job.carriedFrom ? await readPass(services, job.carriedFrom) : pass;
    const log = { run: source.run.id, job: source.graph.named(name).index, attempt };
    const offset = tail === undefined ? start : Math.max(0, (await logLength(services, log)) - tail);
    const slice = await readLog(services, log, offset, length);
    const ended = attempt < job.attempts || isFinal(job.status) || (attempt > 0 && job.status !== 'RUNNING');
    return { attempt, ...slice, complete: ended && slice.next < offset + length };
  },
});
