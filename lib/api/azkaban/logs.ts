import { AZKABAN_LIMITS } from '../../azkaban/limits.js';
import type { JobRecord } from '../../model/records.js';
import { readFacts } from '../../runtime/facts.js';
import type { Pass } from '../../runtime/pass.js';
import { readJobs } from '../../store/jobs.js';
import { wholeCharacters } from '../../store/logs.js';
import { showLog } from '../operations/logs.js';
import { escapeHtml } from './answers.js';
import { type Call, carryOut, type Endpoints, reading } from './call.js';
import { execution } from './lookup.js';

const PART_BYTES = 512 * 1024;

/** A write can be stored a little after the time that it bears. A line that is held back this long keeps its place. */
const SETTLE_MS = 2000;

function range({ params }: Call): { offset: number; length: number } {
  return { offset: params.number('offset'), length: Math.min(params.number('length'), AZKABAN_LIMITS.logBytes) };
}

async function fetchJobLog(call: Call): Promise<object> {
  const { params } = call;
  const pass = await execution(call);
  const node = pass.graph.named(params.text('jobId'));
  const { offset, length } = range(call);
  const { attempts } = (await readFacts(pass, node)).job;
  const attempt = params.optional('attempt') ? params.number('attempt') + 1 : attempts;
  let data = '';
  let next = offset;
  while (attempt >= 1 && attempt <= attempts && next < offset + length) {
    const wanted = Math.min(offset + length - next, PART_BYTES);
    const part = await carryOut(call, showLog, {
      run: pass.run.id,
      job: node.name,
      attempt,
      offset: next,
      length: wanted,
    });
    const isLast = part.next < next + wanted;
    data += part.text;
    next = part.next;
    if (isLast) break;
  }
  return { data: escapeHtml(data), offset, length: next - offset };
}

/** Millrace keeps no log of a flow, so one is made from the records. It only ever grows at its end. */
async function flowLog({ services, run, graph }: Pass): Promise<string> {
  const jobs = await readJobs(services.store, run, graph);
  const events: [number | undefined, string][] = [
    [run.launchedAt, `Flow ${run.flow} was submitted by ${run.launchedBy} as run ${run.id}`],
    [run.startedAt, `Flow ${run.flow} started`],
  ];
  for (const { name, index } of graph.jobs) {
    const job = jobs[index] as JobRecord;
    for (const { status, startedAt, endedAt, error } of [...(job.pastAttempts ?? []), job]) {
      if (startedAt === undefined || job.carriedFrom) continue;
      const reason = error ? `: ${error.message}` : '';
      events.push([startedAt, `Job ${name} started`], [endedAt, `Job ${name} finished with status ${status}${reason}`]);
    }
    // Until the end, a retry of failed jobs can still reopen it.
    if (job.startedAt === undefined) events.push([run.ended?.at, `Job ${name} did not run, and is ${job.status}`]);
  }
  events.push([run.ended?.at, `Flow ${run.flow} finished with status ${run.ended?.status}`]);
  const until = run.ended ? Number.POSITIVE_INFINITY : services.clock.now() - SETTLE_MS;
  return events
    .filter((event, at): event is [number, string] => event[0] !== undefined && (at === 0 || event[0] <= until))
    .sort(([a], [b]) => a - b)
    .map(([time, text]) => `${new Date(time).toISOString()} ${text}\n`)
    .join('');
}

async function fetchFlowLog(call: Call): Promise<object> {
  const { offset, length } = range(call);
  const log = Buffer.from(await flowLog(await execution(call)));
  const { text, next } = wholeCharacters(log.subarray(offset), offset, length);
  return { data: escapeHtml(text), offset, length: next - offset };
}

export const LOGS: Endpoints = { fetchExecJobLogs: reading(fetchJobLog), fetchExecFlowLogs: reading(fetchFlowLog) };
