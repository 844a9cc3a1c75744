import validate from 'asl-validator';
import { expect, test } from 'vitest';
import { compile } from '../../lib/compiler/compile.js';
import { FlowGraph } from '../../lib/model/graph.js';
import { loadMachine } from '../../lib/ports/local/interpreter/interpreter.js';
import { OutsideDialect } from '../../lib/ports/local/interpreter/paths.js';
import { Scope } from '../../lib/ports/local/interpreter/scope.js';
import { LOCAL_TARGET } from '../../lib/ports/local/machines.js';
import { cli } from '../support/cli.js';
import { ROOT } from '../support/files.js';
import { jobsOf, layeredFlow } from '../support/graphs.js';
import { sharedRows } from './shared.js';

/** Waits keep their order, and take a thousandth of their time. */
const clock = {
  now: Date.now,
  after(ms, callback) {
    const timer = setTimeout(callback, ms / 1000);
    return () => clearTimeout(timer);
  },
};

test("each recorded case gives AWS's result, or is refused as outside the dialect", async () => {
  const counts = { matched: 0, refused: 0 };
  for (const { name, definition, input, expected } of sharedRows('states-language.jsonl')) {
    let machine;
    try {
      machine = loadMachine(definition);
    } catch (error) {
      if (!(error instanceof OutsideDialect)) throw error;
      counts.refused++;
      continue;
    }
    const result = await machine('execution', input, { clock, random: () => 0 }, new Scope());
    // The wording of the service's own errors names history events, which the interpreter does not keep.
    const essence = ({ status, output, error, cause }) => ({
      status,
      output,
      error: error ?? null,
      cause: error?.startsWith('States.') ? null : (cause ?? null),
    });
    expect.soft(essence(result), name).toEqual(essence(expected));
    counts.matched++;
  }
  console.log(
    `States language: ${counts.matched} cases match AWS, ${counts.refused} are refused as outside the dialect`,
  );
  expect(counts.matched).toBeGreaterThan(0);
});

test('every kind of definition passes asl-validator', async () => {
  const embedding = {
    name: 'nested',
    jobs: [
      ...jobsOf(['a>part,表 b>Jobs'], { part: { kind: 'embed', flow: 'x' }, a: { retries: 1, retryDelay: 9000 } }),
      ...jobsOf(['x,y>z', 'y>w'], {}, 'part'),
    ],
  };
  const flows = [embedding, layeredFlow(600, 12, 1), ...[1, 2, 3, 5, 8].map((width) => layeredFlow(40, width, width))];
  const definitions = [
    ...flows.map((flow) => compile(new FlowGraph(flow), { ...LOCAL_TARGET, project: 'p' })),
    ...(await cli(ROOT, 'compile', 'examples/bank')).json(),
  ];
  for (const definition of definitions) expect(validate(definition).errors).toEqual([]);
});
