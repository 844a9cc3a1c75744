import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { compile } from '../../lib/compiler/compile.js';
import { FlowGraph } from '../../lib/model/graph.js';
import { LOCAL_TARGET } from '../../lib/ports/local/machines.js';
import { loadProject } from '../../lib/project/load.js';
import { sharedData } from './shared.js';

/* These projects are only loaded: their commands were written for other people's machines. */

function table(name: string) {
  const [header, ...rows] = readFileSync(sharedData(`azkaban/${name}.tsv`), 'utf8')
    .trim()
    .split('\n')
    .map((line) => line.split('\t'));
  return rows.map((row) => ({
    ...Object.fromEntries(header.map((column, at) => [column, row[at]])),
    path: `${name}/${row[0]}`,
  }));
}

async function load(path: string) {
  const file = path.endsWith('massive-flows') ? 'massive-flows.zip' : path;
  const { manifest, problems } = await loadProject(sharedData(`azkaban/${file}`), undefined, { name: 'shared' });
  return { flows: manifest.flows, errors: problems.filter(({ severity }) => severity === 'error') };
}

const rows = [...table('upstream'), ...table('users')];

test.each(rows.filter(({ verdict }) => verdict !== 'refused'))('$path loads and compiles', async (row) => {
  const { flows, errors } = await load(row.path);
  const [count, names] = (row.derived_top_level_flows ?? row.derived_flows).split(': ');
  expect([errors, flows.length]).toEqual([[], Number(count)]);
  if (names) expect(flows.map(({ name }) => name).sort()).toEqual(names.split(',').sort());
  for (const flow of flows)
    expect(compile(new FlowGraph(flow), { ...LOCAL_TARGET, project: 'shared' }).StartAt).toBeTruthy();
});

const REASONS = {
  cyclefoundyamltest: /dependency cycle/,
  dependencyundefinedyamltest: /unknown dependency/,
  duplicatenodenamesyamltest: /Duplicate job name/,
  duplicateprojectyamltest: /one \.project file/,
  embedded_bad: /Embedded flows form a cycle/,
  flowtriggeryamltest: /trigger/,
  invalidconditionalflowyamltest: /The condition of/,
  invalidflowversiontest: /azkaban-flow-version/,
  invalidjobpropsyamltest: /Xms of job "shell_pwd"/,
  noflowversiontest: /azkaban-flow-version/,
};

test.each(rows.filter(({ verdict }) => verdict === 'refused'))(
  '$path is refused for its reason',
  async ({ path, folder }) => {
    const { errors } = await load(path);
    expect(errors).toContainEqual(
      expect.objectContaining({ line: expect.any(Number), message: expect.stringMatching(REASONS[folder]) }),
    );
  },
);

test('the very triggers and conditions that Azkaban refuses are refused', async () => {
  const faulty = async (folder) => [
    ...new Set((await load(`upstream/${folder}`)).errors.map(({ file }) => basename(file, '.flow'))),
  ];
  const invalid =
    'duplicate_dep_props invalid_cron_expression no_max_wait_min no_schedule second_level_cron_expression1 second_level_cron_expression2 without_dep_name without_dep_type zero_max_wait_min';
  expect((await faulty('flowtriggeryamltest')).sort()).toEqual(
    invalid.split(' ').map((name) => `flow_trigger_${name}`),
  );
  expect(await faulty('invalidconditionalflowyamltest')).toHaveLength(5);
});

test('massive-flows has 7,121 jobs, and 342 in its largest flow', async () => {
  const { flows } = await load('massive-flows');
  const jobs = new Set(flows.flatMap((flow) => flow.jobs.map(({ name }) => name)));
  expect([jobs.size, Math.max(...flows.map((flow) => flow.jobs.length))]).toEqual([7121, 342]);
});
