import * as z from 'zod';
import { getRun } from '../../store/runs.js';
import { operation } from '../operation.js';

const CONSOLES: Record<string, string> = {
  aws: 'console.aws.amazon.com',
  'aws-cn': 'console.amazonaws.cn',
  'aws-us-gov': 'console.amazonaws-us-gov.com',
};

/** Makes addresses in the AWS console of the region that an ARN names. */
function consoleOf(arn: string): ((service: string, view: string) => string) | undefined {
  const [, partition = '', region] = /^arn:([\w-]+):states:([a-z]+(?:-[a-z]+)+-\d+):/.exec(arn) ?? [];
  const host = CONSOLES[partition];
  return host ? (service, view) => `https://${host}/${service}/home?region=${region}#${view}` : undefined;
}

export const showRunLinks = operation({
  summary: 'Where other tools show a run',
  method: 'get',
  path: '/runs/{run}/links',
  role: 'viewer',
  input: z.strictObject({ run: z.string() }),
  output: z.object({
    execution: z.string().nullable().describe('Its latest execution in the Step Functions console'),
    trace: z.string().nullable().describe("A subtask's trace, once {trace} or {xray} is replaced by the trace's id"),
  }),
  async handle({ store }, { run }) {
    const { execution = '' } = (await getRun(store, run)).data.pass;
    const link = consoleOf(execution);
    return {
      execution: link?.('states', `/v2/executions/details/${execution}`) ?? null,
      trace: process.env.MILLRACE_TRACE_URL || (link?.('cloudwatch', 'xray:traces/{xray}') ?? null),
    };
  },
});
