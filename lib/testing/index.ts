import { invalid } from '../model/errors.js';
import { type Flow, isFlow } from '../sdk/flow.js';
import { FlowTest, type TestOptions } from './flow-test.js';

export type { FlowTest, RestartOptions, RunOptions, TestClock, TestOptions, TestRun } from './flow-test.js';

/** Runs a flow on the real state machine and runtime, inside the test's own process. */
export function testFlow<Params>(flow: Flow<Params>, options: TestOptions = {}): FlowTest<Params> {
  if (!isFlow(flow)) throw invalid('testFlow takes a flow, as returned by flow(name).');
  return new FlowTest(flow, options);
}
