import { flowOutcome } from '../../model/admission.js';
import { EMBEDDED_FAILURE } from '../../model/errors.js';
import { ownName } from '../../model/graph.js';
import { currentJob, type JobRecord } from '../../model/records.js';
import { isFinal } from '../../model/status.js';
import { jobKey } from '../../store/jobs.js';
import { loadPayload, savePayload } from '../../store/payloads.js';
import { instanceFolder } from '../../store/runs.js';
import type { Kind } from './kind.js';

export const embed: Kind = {
  start: async () => ({ status: 'OPEN' }),
  mayRepeat: () => true,

  async close({ services: { store, blobs }, run, graph }, node) {
    const items = await store.getMany<JobRecord>(node.members.map(({ index }) => jobKey(run.id, index)));
    const members = node.members.map((member, at) => ({ node: member, job: currentJob(items[at]?.data, run) }));
    const unfinished = members.find(({ job }) => !isFinal(job.status));
    if (unfinished) return { on: 'job', job: unfinished.node.index };

    const status = flowOutcome(members);
    if (status === 'KILLED') return { status };
    if (status === 'FAILED') {
      const failed = members.filter(({ job }) => job.fatal).map((member) => `"${member.node.name}"`);
      return {
        status,
        error: { code: EMBEDDED_FAILURE, message: `${failed.slice(0, 5).join(', ')} failed.`, permanent: true },
      };
    }
    const leaves = members.filter((member) => member.node.children.length === 0 && member.job.output !== undefined);
    const fields = leaves.map(async (leaf) => {
      const output = (await loadPayload(blobs, leaf.job.output)) as string;
      // Azkaban merges the leaves' properties into one map.
      return graph.spec.azkaban ? output.slice(1, -1) : `${JSON.stringify(ownName(leaf.node.spec))}:${output}`;
    });
    return {
      status,
      output: await savePayload(
        blobs,
        instanceFolder(run),
        `{${(await Promise.all(fields)).filter(Boolean).join(',')}}`,
      ),
    };
  },
};
