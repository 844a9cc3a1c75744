// `npm run smoke:aws`: runs the scenarios of the AWS suite on a deployed stack.
import { runScenarios } from './scenarios.mjs';

const { MILLRACE_URL: url, MILLRACE_TOKEN: token } = process.env;
if (!url || !token) {
  console.error("Set MILLRACE_URL and an admin's MILLRACE_TOKEN. The outputs of cdk deploy give both.");
  process.exit(2);
}

try {
  await runScenarios({
    url: url.replace(/\/+$/, ''),
    token,
    onPassed: (name, run) => console.log(`ok  ${name}  ${run.executionUrl ?? run.id}`),
  });
  console.log('Every scenario passed.');
} catch (error) {
  console.error(
    `A scenario failed. Its projects are left in place, so that you can look at the run.\n${error.message}`,
  );
  process.exitCode = 1;
}
