import { problemAt, refuseOnErrors } from '../model/errors.js';
import type { FlowGraph } from '../model/graph.js';
import { LIMITS, tooManyJobs } from '../model/limits.js';
import { Emitter } from './emit.js';
import type { Definition, State } from './language.js';
import { LONGEST_STATE_NAME, StateNames } from './names.js';
import { type Nesting, nest } from './nest.js';
import type { Target } from './states.js';
import { orderUnits, type Unit } from './units.js';

export type { Target };

/** The longest ARN that a function can have. Sizes are judged with it, so a flow that fits here fits on AWS. */
const LONGEST_TARGET: Target = {
  project: 'p'.repeat(64),
  partition: 'aws-us-gov',
  runner: `arn:aws-us-gov:lambda:us-gov-west-1:000000000000:function:${'f'.repeat(64)}`,
};

/** Even as fan-outs with the longest names, so smaller flows need no trial. */
const JOBS_THAT_FIT_ANYHOW = 100;

const NAME_ROOMS = [LONGEST_STATE_NAME, 32, 16, 0];

/** History events of a state that is entered once, from "Step Functions execution events". */
function historyEvents(state: State): number {
  if (state.Type === 'Task') return state.TimeoutSeconds ? 6 + 5 : 5;
  if (state.Type === 'Parallel') return state.Branches.reduce((sum, branch) => sum + historyOf(branch), 4);
  return state.Type === 'Map' ? 6 : 0;
}

/** The events of a pass in which every state is held once. A pass that outgrows its history is followed by another. */
export function historyOf(definition: Definition): number {
  return Object.values(definition.States).reduce((sum, state) => sum + historyEvents(state), 0);
}

/** The size of the definition inside a request, where it is a JSON string. */
export function requestBytes(definition: Definition): number {
  return Buffer.byteLength(JSON.stringify(JSON.stringify(definition)));
}

function emit(graph: FlowGraph, nesting: Nesting<Unit>, target: Target, room: number): Definition {
  return new Emitter(graph, target, new StateNames(room)).machine(nesting);
}

/** How many bytes each state's name may take. Refuses a flow that is too large even with the shortest names. */
export function nameRoom(graph: FlowGraph, nesting = nest(orderUnits(graph))): number {
  if (graph.jobs.length <= JOBS_THAT_FIT_ANYHOW) return LONGEST_STATE_NAME;
  const room = NAME_ROOMS.find((candidate) => {
    const definition = emit(graph, nesting, LONGEST_TARGET, candidate);
    return requestBytes(definition) <= LIMITS.definitionBytes && historyOf(definition) <= LIMITS.historyEvents;
  });
  if (room === undefined)
    refuseOnErrors('FlowTooLarge', [problemAt(graph.spec.source, tooManyJobs(graph.spec.name, graph.jobs.length))]);
  return room as number;
}

/** Compiles a flow to a Step Functions definition. */
export function compile(graph: FlowGraph, target: Target): Definition {
  const nesting = nest(orderUnits(graph));
  return emit(graph, nesting, target, nameRoom(graph, nesting));
}
