import * as z from 'zod';
import { getRun } from '../../store/runs.js';
import { operation } from '../operation.js';
import { summariseRun } from '../views/run.js';

/** X-Ray lies in the same console as the run's execution, and writes a trace's id in three parts. */
function xrayUrl(executionUrl: string, trace: string): string {
  const { origin, search } = new URL(executionUrl);
  return `${origin}/cloudwatch/home${search}#xray:traces/1-${trace.slice(0, 8)}-${trace.slice(8)}`;
}

export const showTraceLink = operation({
  summary: "Where a subtask's trace is shown: at the server's MILLRACE_TRACE_URL, or else on AWS in X-Ray",
  method: 'get',
  path: '/runs/{run}/trace',
  role: 'viewer',
  input: z.strictObject({ run: z.string(), trace: z.string().regex(/^[0-9a-f]{32}$/, 'Give 32 hexadecimal digits') }),
  output: z.object({ url: z.string().nullable() }),
  async handle({ store }, { run, trace }) {
    const { executionUrl } = summariseRun((await getRun(store, run)).data);
    const own = process.env.MILLRACE_TRACE_URL?.replaceAll('{trace}', trace);
    return { url: own || (executionUrl && xrayUrl(executionUrl, trace)) };
  },
});
