import { LRUCache } from 'lru-cache';
import { clockFace, serverZone } from '../../azkaban/time.js';
import { type JobNode, ownName } from '../../model/graph.js';
import { sha256 } from '../../model/ids.js';
import { numberOf } from '../../store/numbers.js';
import { findSchedule } from '../../store/schedules.js';
import { getVersion } from '../../store/versions.js';
import type { Pass } from '../pass.js';

/* The `azkaban.*` properties. */

type Entries = [string, string][];

function prefixed(prefix: string, values: Record<string, string | number | undefined>): Entries {
  return Object.entries(values).flatMap(
    ([name, value]): Entries => (value === undefined ? [] : [[prefix + name, `${value}`]]),
  );
}

interface RunFacts {
  entries: Entries;
  scheduleZone: string | undefined;
}

const factsOfRuns = new LRUCache<string, RunFacts>({ max: 200 });

async function readRunFacts({ services: { store }, run }: Pass): Promise<RunFacts> {
  const name = run.scheduled?.schedule;
  const [execid, projectid, version, schedule] = await Promise.all([
    numberOf(store, 'run', run.id),
    numberOf(store, 'project', run.project),
    getVersion(store, run.project, run.version),
    name === undefined ? undefined : findSchedule(store, { project: run.project, flow: run.flow, name }),
  ]);
  const entries = prefixed('azkaban.flow.', {
    flowid: run.flow,
    execid,
    projectid,
    projectname: run.project,
    projectversion: run.version,
    projectlastchangedby: version.registeredBy,
    projectlastchangeddate: version.registeredAt,
    submituser: run.launchedBy,
    executionsource: run.scheduled ? 'schedule' : 'adhoc',
    uuid: sha256(run.id).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5'),
  });
  return { entries, scheduleZone: schedule && (schedule.data.options.timezone ?? 'UTC') };
}

export async function flowFacts(pass: Pass, node: JobNode, zone: string | undefined): Promise<Entries> {
  const { run } = pass;
  const facts = factsOfRuns.get(run.id) ?? (await readRunFacts(pass));
  factsOfRuns.set(run.id, facts);
  return [
    ...facts.entries,
    ...prefixed('azkaban.flow.start.', clockFace(run.startedAt ?? run.launchedAt, zone ?? serverZone())),
    ...prefixed('azkaban.flow.scheduled.', clockFace(run.scheduledTime, zone ?? facts.scheduleZone ?? serverZone())),
    ...prefixed('azkaban.flow.', { 'nested.path': node.enclosing && node.name }),
    ['user.to.proxy', run.launchedBy],
  ];
}

export function jobFacts(node: JobNode, attempt: number, files: Record<string, string>): Entries {
  const names = (nodes: JobNode[]): string => nodes.map(({ spec }) => ownName(spec)).join(',');
  return prefixed('azkaban.job.', {
    id: ownName(node.spec),
    attempt: attempt - 1,
    innodes: names(node.parents),
    outnodes: names(node.children),
    ...files,
  });
}
