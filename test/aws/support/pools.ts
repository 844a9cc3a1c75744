import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateQueueCommand, SQSClient } from '@aws-sdk/client-sqs';
import { listPools } from '../../../lib/api/operations/index.js';
import { workerEnvironment } from '../../../lib/aws/settings.js';
import { lanesOf } from '../../../lib/model/pools.js';
import { deadLetterName, laneName, SqsQueues } from '../../../lib/ports/aws/sqs-queues.js';
import { sweep } from '../../../lib/sweep/sweep.js';
import { startCli } from '../../support/cli.js';
import { folderWith } from '../../support/files.js';
import { motoEngine } from './engine.js';
import type { Moto } from './moto.js';

/** Each look is a call to moto, so it looks seldom. */
export async function eventually<T>(look: () => T | Promise<T>) {
  for (;;) {
    const seen = await look();
    if (seen) return seen;
    await new Promise((resolve) => setTimeout(resolve, 250));
  }
}

/** The AWS engine with the pool "tools", which uses Spot, and a way to start its workers as real processes. */
export async function poolEngine(moto: Moto, source: string, options = {}) {
  const pools = [{ name: 'tools', spot: true }];
  const t = await motoEngine(moto, options);
  const { name } = t.settings;
  t.services.queues = new SqsQueues(name, pools);
  const sqs = new SQSClient();
  // A frozen or killed worker's poll still takes a message, which should soon come back.
  const create = async (QueueName: string) =>
    (await sqs.send(new CreateQueueCommand({ QueueName, Attributes: { VisibilityTimeout: '5' } }))).QueueUrl;
  const [queue] = await Promise.all(lanesOf(pools[0]).map((lane) => create(laneName(name, lane))));
  const deadLetters = await create(deadLetterName(name, 'tools'));

  const folder = folderWith();
  const at = (file: string) => join(folder, file);
  await t.register(`import { pool } from 'millrace';
    const at = (file) => ${JSON.stringify(folder)} + '/' + file;
    const who = (ctx) => ctx.worker?.name.split('-')[0] ?? 'lambda';
    const note = (ctx, what) => fs.appendFileSync(at('notes'), what + ' ' + who(ctx) + '\\n');
    const notes = () => fs.readFileSync(at('notes'), 'utf8').trim().split('\\n');
    const until = async (holds, signal) => {
      while (!holds()) { signal?.throwIfAborted(); await new Promise((resolve) => setTimeout(resolve, 50)); }
    };
    const gate = (name, signal) => until(() => fs.existsSync(at(name)), signal);
    ${source}`);

  /** The workers on which `what` was noted, in order. */
  const noted = (what: string) =>
    (existsSync(at('notes')) ? readFileSync(at('notes'), 'utf8').split('\n') : [])
      .filter((line) => line.startsWith(`${what} `))
      .map((line) => line.slice(what.length + 1));

  async function worker(label: string, ...flags: string[]) {
    const args = ['worker', '--pool', 'tools', '--slots', '1', '--name', label, '--folder', folder, ...flags];
    const env = { ...workerEnvironment(t.settings), AWS_ACCESS_KEY_ID: 'worker', MILLRACE_TOKEN: 'the-token' };
    const started = startCli(folder, args, env);
    await eventually(() => {
      if (started.child.exitCode !== null) throw new Error(started.output.stderr);
      return started.output.stdout.includes('is listening');
    });
    return started;
  }

  return {
    ...t,
    sqs,
    queue,
    deadLetters,
    noted,
    worker,
    open: (gate: string) => writeFileSync(at(gate), ''),
    pool: async () => (await t.call(listPools, {})).items[0],
    sweep: () => sweep(t.services),
    job: async (run: string, job: string) => (await t.show(run)).jobs[job],
  };
}
