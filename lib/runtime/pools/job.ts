import { failureOf } from '../../model/errors.js';
import type { Attempt, Outcome } from '../attempt.js';
import { kindOf } from '../kinds/index.js';

/** An attempt of a job on a pool, between the fetching of its input files and the upload of its output files. */
export async function startWithFiles(attempt: Attempt): Promise<Outcome> {
  const { node, supervisor, tenure, log } = attempt;
  const start = (): Promise<Outcome> => kindOf(node).start(attempt);
  if (!node.spec.inputFiles && !node.spec.outputFiles) return start();
  const rules = await attempt.enter('fetchFiles', {});
  if (rules.length === 0) return start();
  const outcome = await start().catch((error): Outcome => ({ status: 'FAILED', error: failureOf(error) }));
  if (supervisor.reason) return outcome;
  const succeeded = outcome.status === 'SUCCEEDED';
  try {
    // A worker that has lost its lease must not overwrite the files of the attempt that took its place.
    await tenure.renew();
    const files = await attempt.enter('uploadFiles', { rules, succeeded });
    return { ...outcome, changes: { ...outcome.changes, outputFiles: await attempt.save(JSON.stringify(files)) } };
  } catch (error) {
    const { message } = failureOf(error);
    if (!succeeded) {
      log.write(`[millrace] The output files were not uploaded: ${message}\n`);
      return outcome;
    }
    // It is permanent because the work itself is done, and a retry would do it again.
    const failure = `The job did its work, but its output files were not uploaded. ${message}`;
    return { status: 'FAILED', error: { code: 'OutputNotUploaded', message: failure, permanent: true } };
  }
}
