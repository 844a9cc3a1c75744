import { expect, test } from 'vitest';
import { waitsFor } from '../../lib/compiler/states.js';
import type { Machines } from '../../lib/ports/machines.js';
import { until } from '../support/engine.js';

/** What every adapter of the machines must do. `open` gives one whose tasks call `runner`. */
export function machinesContract(open: (runner: (event) => Promise<unknown>) => Machines | Promise<Machines>) {
  /** Says which execution it is, parks a token, and says that it was released. */
  function definitionFor({ target }: Machines, label = 'begun') {
    const task = (Parameters) => ({ Type: 'Task', Resource: target.runner, Parameters });
    return {
      StartAt: 'begin',
      States: {
        begin: { ...task({ op: label, 'execution.$': '$$.Execution.Id' }), ResultPath: '$.at', Next: 'park' },
        park: waitsFor({ ...target, project: 'p' }, { op: 'parked' }, 'end'),
        end: { ...task({ op: 'released' }), End: true },
      },
    };
  }

  test('the same definition gives the same machine, and another gives another', async () => {
    const machines = await open(async () => ({}));
    const publish = (label: string) => machines.publish('p', 'a flow/정산', definitionFor(machines, label));
    const first = await publish('one');
    expect(await publish('one')).toBe(first);
    expect(await publish('two')).not.toBe(first);
  });

  test('one name starts one execution, which runs until its token is released', async () => {
    const events = [];
    const machines = await open(async (event) => ({ count: events.push(event) }));
    const machine = await machines.publish('p', 'f', definitionFor(machines));
    for (const _ of [1, 2]) await machines.start({ machine, name: 'once', input: { run: 'r', pass: 1 } });
    const { token } = await until(() => events.find(({ op }) => op === 'parked'));
    const { execution } = events[0];
    expect(await machines.isRunning(execution)).toBe(true);
    expect(await machines.release(token)).toBe(true);
    await until(async () => !(await machines.isRunning(execution)));
    expect([await machines.release(token), await machines.wasStopped(execution)]).toEqual([false, false]);
    expect(events.map(({ op }) => op)).toEqual(['begun', 'parked', 'released']);
  });

  test('asking a runner gives its answer, or its failure', async () => {
    const machines = await open(async ({ flow }) =>
      flow === 'good' ? { flow } : Promise.reject(new Error('it broke')),
    );
    const ask = (flow: string) =>
      machines.askRunner(machines.target.runner, { op: 'params', project: 'p', flow, bundle: 'b', params: {} });
    expect(await ask('good')).toEqual({ flow: 'good' });
    await expect(ask('bad')).rejects.toThrow('it broke');
  });
}
