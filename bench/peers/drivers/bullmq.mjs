import { FlowProducer, Queue, Worker } from 'bullmq';
import { measure } from './measure.mjs';

const { port, sizes } = JSON.parse(process.argv[2]);
const options = { connection: { host: '127.0.0.1', port } };
const queueName = 'bench';
const queue = new Queue(queueName, options);
const flows = new FlowProducer(options);
const worker = new Worker(
  queueName,
  async (job) => (job.name === 'reduce' ? Object.keys(await job.getChildrenValues()).length : 1),
  { ...options, concurrency: 100 },
);

let onCompleted;
worker.on('completed', (job) => onCompleted(job));
let counted = 0;

async function complete(jobs, submit, then) {
  let left = jobs;
  await new Promise((resolve, reject) => {
    onCompleted = (job) => (--left === 0 ? resolve() : then?.(job));
    submit().catch(reject);
  });
  return async () => {
    const before = counted;
    counted = await queue.getCompletedCount();
    return counted - before;
  };
}

const chainOf = (length) => ({ name: 'job', queueName, children: length > 1 ? [chainOf(length - 1)] : undefined });

await measure(sizes, {
  chain: () => complete(sizes.chain, () => flows.add(chainOf(sizes.chain))),
  // A BullMQ flow is a tree, so the graph's edges are kept in memory here. That is in BullMQ's favour.
  dag() {
    const waiting = new Map(sizes.dag.map(({ name, after }) => [name, new Set(after)]));
    const release = (done) => {
      const ready = [...waiting].filter(
        ([, parents]) => (done === undefined || parents.delete(done)) && parents.size === 0,
      );
      return queue.addBulk(ready.map(([name]) => ({ name })));
    };
    return complete(sizes.dag.length, release, (job) => release(job.name));
  },
  burst: () => complete(sizes.burst * 3, () => flows.addBulk(Array.from({ length: sizes.burst }, () => chainOf(3)))),
  fanout() {
    const children = Array.from({ length: sizes.fanout }, (_, data) => ({ name: 'subtask', queueName, data }));
    return complete(sizes.fanout + 1, () => flows.add({ name: 'reduce', queueName, children }));
  },
});
await Promise.all([worker.close(), flows.close(), queue.close()]);
