import { expect, onTestFinished } from 'vitest';
import { type AwsOptions, openAws } from '../../../lib/aws/engine.js';
import { runStep } from '../../../lib/control/runner.js';
import { Signal } from '../../../lib/model/events.js';
import { driverOf } from '../../support/engine.js';
import { folderWith } from '../../support/files.js';
import { ACCOUNT, functionArn, type Moto } from './moto.js';
import { createBucket, createTable, uniqueName } from './resources.js';

const LAMBDA_TIMEOUT_MS = 900_000;

interface Options extends Partial<AwsOptions> {
  /** How long each invocation of the runner has. */
  timeoutMs?: number;
}

/**
 * What `openEngine` gives, on the AWS adapters and moto's Step Functions engine, with a table and bucket of its own.
 * The runner is the sources, in this process. No sweep runs unless the test calls it.
 */
export async function motoEngine(moto: Moto, { timeoutMs = LAMBDA_TIMEOUT_MS, ...options }: Options = {}) {
  const name = uniqueName();
  const [table, tokenTable, bucket] = await Promise.all([createTable(name), createTable(), createBucket(name)]);
  const settings = {
    name,
    table,
    tokenTable,
    bucket,
    runner: functionArn(name),
    machineRole: `arn:aws:iam::${ACCOUNT}:role/machine`,
  };
  const faults: unknown[] = [];
  const engine = openAws(settings, { folder: folderWith(), report: (error) => faults.push(error), ...options });
  const { services } = engine;
  moto.functions.set(name, (event) =>
    runStep(services, event, { deadline: services.clock.now() + timeoutMs }).catch((error) => {
      if (!(error instanceof Signal)) services.report(error);
      throw error;
    }),
  );
  onTestFinished(async () => {
    const seen = [...faults];
    moto.functions.set(name, () => Promise.reject(new Signal('Superseded', 'The test has ended.')));
    await engine.close();
    expect(seen).toEqual([]);
  });
  return { ...engine, ...driverOf(engine), settings, faults };
}

export async function motoEngineWith(moto: Moto, source: string, files = {}) {
  const engine = await motoEngine(moto);
  await engine.register(source, files);
  return engine;
}
