import { JobProperties } from '../../azkaban/jobs/properties.js';
import { enclosingFlows, type JobNode } from '../../model/graph.js';
import { NODE_PARAMETER } from '../../model/run-settings.js';
import type { SpecOf } from '../../model/spec.js';
import type { Attempt } from '../attempt.js';
import { readOutputs } from '../condition.js';
import { flowFacts, jobFacts } from './supplied.js';

/** All that a job can see, in Azkaban's order of precedence. */
export async function propertiesOf(attempt: Attempt, files: Record<string, string>): Promise<JobProperties> {
  const { pass, node, call } = attempt;
  const { folder, properties: own } = node.spec as SpecOf<'azkaban'>;
  const { shared, config } = pass.graph.spec.azkaban ?? {};
  const inherited = folder === undefined ? undefined : shared?.[folder];
  const zone =
    config?.['millrace.timezone']?.trim() || (own?.['millrace.timezone'] ?? inherited?.['millrace.timezone']);
  const params = Object.entries(call.params).map(([name, value]): [string, string] => [name, String(value)]);
  const paramsOf = ({ name }: JobNode): [string, string][] =>
    params.flatMap(([param, value]) => {
      const [, target, key] = NODE_PARAMETER.exec(param) ?? [];
      return target === name ? [[key as string, value]] : [];
    });

  const properties = new JobProperties()
    .addWritten(inherited)
    .addGiven(await flowFacts(pass, node, zone))
    .addWritten(config)
    .addGiven(params.filter(([name]) => !NODE_PARAMETER.test(name)));
  for (const flow of enclosingFlows(node).reverse()) {
    for (const output of await readOutputs(pass, flow.parents)) properties.addGiven(output);
    properties.addWritten((flow.spec as SpecOf<'embed'>).properties).addGiven(paramsOf(flow));
  }
  for (const output of call.inputs) properties.addGiven(Object.entries(JSON.parse(output ?? '{}')));
  return properties
    .addWritten(own)
    .addGiven(paramsOf(node))
    .addGiven(jobFacts(node, call.attempt, files));
}
