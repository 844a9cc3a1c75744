import {
  CreateStateMachineCommand,
  DeleteStateMachineCommand,
  ListExecutionsCommand,
  type SFNClient,
} from '@aws-sdk/client-sfn';
import type { Definition } from '../../compiler/language.js';
import { sha256 } from '../../model/ids.js';
import { type Clock, sleep } from '../clock.js';
import { ABSENT, type Item, queryAll, type Store } from '../store.js';
import { unless } from './errors.js';
import { machineName } from './names.js';

const PARTITION = '#machines';
const PACE = { pk: `${PARTITION}/pace`, sk: 'next' };

/** Step Functions refills its quotas for creating and for deleting at one a second. */
const CALL_GAP_MS = 1000;

/** How long a machine is safe after `publish` has given it out, and so the time that a registration has to finish. */
const KEPT_MS = 24 * 60 * 60 * 1000;

interface MachineRecord {
  project: string;
  arn: string;
  /** Only a `ready` machine is given out. The record comes first and goes last, so no machine is ever lost track of. */
  state: 'creating' | 'ready' | 'deleting';
  publishedAt: number;
  /** Part of the name, so that a machine can be made again while its forerunner is still being deleted. */
  generation: number;
}

export interface RegistrySettings {
  /** Starts the name of each machine. */
  name: string;
  machineRole: string;
  /** Any function's ARN in this account and region. */
  runner: string;
}

/** The state machines that Millrace creates itself. Each is named by its definition, and is never updated. */
export class MachineRegistry {
  constructor(
    private readonly client: SFNClient,
    private readonly ports: { store: Store; clock: Clock },
    private readonly settings: RegistrySettings,
  ) {}

  async publish(project: string, flow: string, definition: Definition): Promise<string> {
    const { store, clock } = this.ports;
    const text = JSON.stringify(definition);
    const key = { pk: PARTITION, sk: sha256(text) };
    for (;;) {
      const item = await store.get<MachineRecord>(key);
      const now = clock.now();
      if (item?.data.state === 'ready' && now - item.data.publishedAt < KEPT_MS / 2) return item.data.arn;
      const generation = (item?.data.generation ?? 0) + (item?.data.state === 'deleting' ? 1 : 0);
      const name = machineName(this.settings.name, project, flow, sha256(`${key.sk}/${generation}`));
      const record: MachineRecord = { project, arn: this.arnOf(name), state: 'creating', publishedAt: now, generation };
      const version = item?.version ?? ABSENT;
      if (!(await store.write([{ put: key, data: record, expect: version }]))) {
        await sleep(clock, CALL_GAP_MS);
        continue;
      }
      await this.waitForTurn();
      // Creating a machine that exists, with the same definition, succeeds and changes nothing.
      await this.client.send(
        new CreateStateMachineCommand({ name, definition: text, roleArn: this.settings.machineRole, type: 'STANDARD' }),
      );
      const current = await store.get<MachineRecord>(key);
      if (current?.data.arn !== record.arn || current.data.state === 'deleting') continue;
      await store.write([{ put: key, data: { ...record, state: 'ready' }, expect: current.version }]);
      return record.arn;
    }
  }

  /**
   * Deletes machines that nothing names and nothing runs on, until `deadline`.
   * `inUse` gives the machines of a project's current version and of its unfinished runs.
   */
  async deleteIdle(inUse: (project: string) => Promise<Set<string>>, deadline: number): Promise<void> {
    const { store, clock } = this.ports;
    const all = await queryAll<MachineRecord>(store, { pk: PARTITION });
    const old = all.filter(({ data }) => clock.now() - data.publishedAt > KEPT_MS);
    for (const project of new Set(old.map(({ data }) => data.project))) {
      const used = await inUse(project);
      for (const item of old.filter(({ data }) => data.project === project && !used.has(data.arn))) {
        if (clock.now() >= deadline) return;
        await this.deleteIfIdle(item);
        await sleep(clock, CALL_GAP_MS);
      }
    }
  }

  private async deleteIfIdle({ pk, sk, version, data }: Item<MachineRecord>): Promise<void> {
    const { store } = this.ports;
    const stateMachineArn = data.arn;
    const list = new ListExecutionsCommand({ stateMachineArn, statusFilter: 'RUNNING', maxResults: 1 });
    if ((await unless(['StateMachineDoesNotExist'], this.client.send(list)))?.executions?.length) return;
    // A registration that has taken the machine up again since it was read has changed the record.
    if (!(await store.write([{ put: { pk, sk }, data: { ...data, state: 'deleting' }, expect: version }]))) return;
    await this.client.send(new DeleteStateMachineCommand({ stateMachineArn }));
    // Deletion takes a while, so the record stays for one more round to keep the name from being used again.
    if (data.state === 'deleting') await store.write([{ delete: { pk, sk }, expect: version + 1 }]);
  }

  /** Takes the next free second, among all of the deployment's functions. */
  private async waitForTurn(): Promise<void> {
    const { store, clock } = this.ports;
    for (;;) {
      const next = await store.get<number>(PACE);
      const turn = Math.max(next?.data ?? 0, clock.now());
      if (await store.write([{ put: PACE, data: turn + CALL_GAP_MS, expect: next?.version ?? ABSENT }]))
        return sleep(clock, turn - clock.now());
    }
  }

  private arnOf(name: string): string {
    const [, partition, , region, account] = this.settings.runner.split(':');
    return `arn:${partition}:states:${region}:${account}:stateMachine:${name}`;
  }
}
