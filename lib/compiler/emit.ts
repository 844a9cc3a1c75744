import { SIGNALS } from '../model/events.js';
import type { FlowGraph, JobNode } from '../model/graph.js';
import type { JsonObject } from '../model/json.js';
import type { SpecOf } from '../model/spec.js';
import { SUBTASK_LIMITS } from '../model/subtasks/limits.js';
import type { Catcher, Definition, MapState, State, TaskState } from './language.js';
import type { StateNames } from './names.js';
import type { Nesting } from './nest.js';
import { callRunner, on, retryFaults, type Target, waitsFor } from './states.js';
import type { Unit } from './units.js';

type States = Record<string, State>;

/** Writes the states of one machine. Each method adds states that lead to `next`, and returns the first one's name. */
export class Emitter {
  private readonly jobStates: string[];

  constructor(
    private readonly graph: FlowGraph,
    private readonly target: Target,
    private readonly names: StateNames,
  ) {
    // Jobs choose first, so a job that is named like a generated state keeps its name.
    this.jobStates = graph.jobs.map((job) => names.take(job.name));
  }

  machine(nesting: Nesting<Unit>): Definition {
    const begin = this.names.take('Begin run');
    const jobs = this.names.take('Jobs');
    const stop = this.names.take('Stop jobs');
    const end = this.names.take('End run');
    const failed = this.names.take('Run failed');
    const fail: Catcher = { ErrorEquals: ['States.ALL'], Next: failed };
    const { project, runner } = this.target;
    const states: States = {
      [begin]: {
        Type: 'Task',
        Resource: runner,
        Parameters: {
          op: 'begin',
          project,
          flow: this.graph.key,
          shape: this.graph.shape,
          'execution.$': '$$.Execution.Id',
          'input.$': '$',
        },
        Retry: retryFaults(['Superseded', 'LaunchRefused']),
        Catch: [fail],
        Next: jobs,
      },
      [jobs]: {
        Type: 'Parallel',
        Branches: (nesting.kind === 'parallel' ? nesting.parts : [nesting]).map((part) => this.branch(part)),
        ResultPath: null,
        Catch: [on(['CancelImmediately'], stop), fail],
        Next: end,
      },
      // The graph is entered once more, and admission now cancels all but the clean-up jobs.
      [stop]: callRunner(this.target, { op: 'stop' }, { ResultPath: null, Catch: [fail], Next: jobs }),
      [failed]: { Type: 'Fail', ErrorPath: '$.Error', CausePath: '$.Cause' },
    };
    this.step(
      states,
      end,
      { op: 'end' },
      { Retry: retryFaults(['Held', 'Superseded', 'RunFailed', 'RunKilled']), Catch: [fail], End: true },
    );
    return {
      Comment: `Millrace flow ${project}/${this.graph.spec.name}`.replaceAll('${', '$ {'),
      StartAt: begin,
      States: states,
    };
  }

  private branch(nesting: Nesting<Unit>): Definition {
    const states: States = {};
    return { StartAt: this.sequence(states, nesting, undefined), States: states };
  }

  private sequence(states: States, nesting: Nesting<Unit>, next: string | undefined): string {
    if (nesting.kind === 'unit') return this.unit(states, nesting.unit, nesting.waits, next);
    if (nesting.kind === 'series') {
      return nesting.parts.reduceRight((following, part) => this.sequence(states, part, following), next) as string;
    }
    const name = this.names.take('Parallel');
    states[name] = {
      Type: 'Parallel',
      Branches: nesting.parts.map((part) => this.branch(part)),
      ResultPath: null,
      ...leadTo(next),
    };
    return name;
  }

  /** Adds a task and the twin in which it waits while it is held. Returns the twin's name. */
  private step(states: States, name: string, step: JsonObject, rest: Partial<TaskState>): string {
    const waits = this.names.take(name, ' waits');
    // moto ignores a Catch that names its own state, so that way leads through the twin, which lets it pass at once.
    const catchers = (rest.Catch ?? []).map((catcher) =>
      catcher.Next === name ? { ...catcher, Next: waits } : catcher,
    );
    states[name] = callRunner(this.target, step, { ...rest, Catch: [on(['Held'], waits), ...catchers] });
    states[waits] = waitsFor(this.target, step, name);
    return waits;
  }

  private unit(states: States, { node, op }: Unit, mustWait: boolean, next: string | undefined): string {
    const job = node.index;
    const name = op === 'close' ? this.names.take(node.name, ' ends') : (this.jobStates[job] as string);
    const outcomes = this.outcomes(states, node, name, next);
    const onward = node.spec.kind === 'fanOut' ? this.fanOut(states, node, outcomes, next) : next;
    const waits = this.step(states, name, { op, job }, { ResultPath: '$.job', Catch: outcomes, ...leadTo(onward) });
    return mustWait ? waits : name;
  }

  /** The failure actions. Two lead on, where admission cancels what it must; CancelImmediately escapes to the root. */
  private outcomes(states: States, node: JobNode, name: string, next: string | undefined): Catcher[] {
    let onward = next;
    if (onward === undefined) {
      onward = this.names.take(node.name, ' failed');
      states[onward] = { Type: 'Pass', End: true };
    }
    const catchers = [on(['FinishCurrent', 'FinishPossible'], onward)];
    const { kind, retries, retryDelay = 0 } = node.spec;
    if (!retries && kind !== 'fanOut') return catchers;
    if (retryDelay < 1000) return [...catchers, on(['Retrying'], name)];
    const delay = this.names.take(node.name, ' delay');
    states[delay] = { Type: 'Wait', Seconds: Math.floor(retryDelay / 1000), Next: name };
    return [...catchers, on(['Retrying'], delay)];
  }

  private fanOut(states: States, node: JobNode, outcomes: Catcher[], next: string | undefined): string {
    const map = this.names.take(node.name, ' subtasks');
    const worker = this.names.take(node.name, ' worker');
    const reduce = this.names.take(node.name, ' reduce');
    const { workers } = node.spec as SpecOf<'fanOut'>;
    const inline = workers <= SUBTASK_LIMITS.inlineWorkers;
    const processor: MapState['ItemProcessor'] = {
      ProcessorConfig: inline ? { Mode: 'INLINE' } : { Mode: 'DISTRIBUTED', ExecutionType: 'STANDARD' },
      StartAt: worker,
      States: {},
    };
    // A worker yields before its function's time is up, and goes on in a new call. It goes round by a state of its
    // own because moto takes a Catch that names its own state for no Catch at all.
    const yields = this.names.take(node.name, ' yields');
    processor.States[yields] = { Type: 'Pass', Next: worker };
    this.step(
      processor.States,
      worker,
      { op: 'work', job: node.index, 'worker.$': '$.worker' },
      { Retry: retryFaults(['Held', 'Yielded', 'Superseded']), Catch: [on(['Yielded'], yields)], End: true },
    );
    states[map] = {
      Type: 'Map',
      ...(!inline && { Label: `job-${node.index}`, MaxConcurrency: workers }),
      ItemsPath: '$.job.workers',
      ItemSelector: { 'at.$': '$.at', 'worker.$': '$$.Map.Item.Value' },
      ItemProcessor: processor,
      ResultPath: null,
      Next: reduce,
    };
    // The reduce yields when there are more subtasks to run, and the job's own state says how many workers they need.
    const again = on(['Yielded'], this.jobStates[node.index] as string);
    this.step(
      states,
      reduce,
      { op: 'close', job: node.index },
      {
        ResultPath: '$.job',
        Retry: retryFaults([...SIGNALS, 'Yielded']),
        Catch: [again, ...outcomes],
        ...leadTo(next),
      },
    );
    return map;
  }
}

function leadTo(next: string | undefined): { Next: string } | { End: true } {
  return next === undefined ? { End: true } : { Next: next };
}
