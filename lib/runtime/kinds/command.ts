import { idempotencyKey } from '../../model/identity.js';
import type { SpecOf } from '../../model/spec.js';
import type { Attempt } from '../attempt.js';
import { workerEnvironment } from '../pools/environment.js';
import type { Kind } from './kind.js';

/** What every process that a job starts is told. */
export function commandEnvironment({ call, secrets }: Attempt): Record<string, string> {
  return {
    MILLRACE_RUN: call.run,
    MILLRACE_JOB: call.job,
    MILLRACE_ATTEMPT: String(call.attempt),
    MILLRACE_KEY: idempotencyKey(call),
    MILLRACE_PARAMS: JSON.stringify(call.params),
    MILLRACE_SCHEDULED_TIME: new Date(call.scheduledTime).toISOString(),
    ...(call.worker && workerEnvironment(call.worker)),
    ...secrets,
  };
}

export const command: Kind = {
  async start(attempt) {
    const { argv, env } = (attempt.node.spec as SpecOf<'command'>).line ?? (await attempt.enter('commandLine', {}));
    const { call } = attempt;
    await attempt.pass.services.sandbox.exec(
      { argv, env: { ...commandEnvironment(attempt), ...env }, cwd: call.workspace },
      attempt.supervision,
    );
    return { status: 'SUCCEEDED' };
  },
  mayRepeat: () => false,
};
