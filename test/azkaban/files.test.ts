import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { loadProject } from '../../lib/project/load.js';
import { folderWith } from '../support/files.js';
import { loadFiles, loadZip, PROJECT, problemsOf, zipOf } from './support.js';

const FLOW_1 = {
  'common.properties': 'retries=2\nfailure.emails=Ops@example.com; dev@example.com\n',
  'étape.job': 'type=command\ncommand=echo 表\nretry.backoff=500\n',
  'sub/end.job': '# the last job\ntype=noop\ndependencies=étape\ncondition=all_done\n',
};
const FLOW_2 = {
  ...PROJECT,
  'f.flow':
    'nodes:\n  - name: étape\n    type: command\n    config:\n      command: echo 表\n  - name: end\n    type: noop\n    dependsOn:\n      - étape\n',
};

const mapFiles = (files, change) => Object.fromEntries(Object.entries(files).map(([name, text]) => change(name, text)));
const noop = (after = '') => `type=noop\ndependencies=${after}`;
const flowsOf = ({ manifest }) =>
  Object.fromEntries(manifest.flows.map(({ name, jobs }) => [name, jobs.map((job) => job.name)]));

/** As macOS writes it: names in UTF-8, without the flag that says so. */
function withoutUtf8Flag(zip) {
  const bytes = Buffer.from(zip);
  for (let at = bytes.indexOf('PK\x01\x02'); at >= 0; at = bytes.indexOf('PK\x01\x02', at + 4)) bytes[at + 9] &= ~8;
  return bytes;
}

describe.each([
  ['1.0', FLOW_1],
  ['2.0', FLOW_2],
])('Flow %s gives the same flows', (_, files) => {
  const texts = (change) => () => loadFiles(mapFiles(files, (name, text) => [name, change(text, name)]));
  const names = (change) => mapFiles(files, (name, text) => [change(name), text]);
  test.each([
    ['with a BOM', texts((text) => `\ufeff${text}`)],
    ['with CRLF', texts((text) => text.replaceAll('\n', '\r\n'))],
    ['with CR', texts((text) => text.replaceAll('\n', '\r'))],
    ['with stray blanks', texts((text) => text.replaceAll('\n', ' \t\n').replaceAll('=', ' = '))],
    ['with tabs', texts((text) => text.replaceAll('=', '\t').replaceAll(': ', ':\t'))],
    ['with no last line break', texts((text) => text.trimEnd())],
    ['from a zip', () => loadZip(zipOf(files))],
    ['with a folder on top', () => loadZip(zipOf({ 'top/': '', ...names((name) => `top/${name}`) }))],
    [
      'from Windows',
      () => loadZip(zipOf({ ...names((name) => `top/${name}`.replaceAll('/', '\\')), 'Thumbs.db': 'x' })),
    ],
    [
      'from macOS',
      () =>
        loadZip(
          withoutUtf8Flag(
            zipOf({
              ...names((name) => `top/${name.normalize('NFD')}`),
              '__MACOSX/top/._x.job': '\0',
              'top/.DS_Store': '\0',
            }),
          ),
        ),
    ],
  ])('%s', async (_how, load) => {
    const [clean, other] = [await loadFiles(files), await load()];
    expect(clean.manifest.flows).toHaveLength(1);
    expect([other.problems, other.manifest]).toEqual([[], clean.manifest]);
  });
});

test('Flow 1.0: jobs inherit settings, and the last job gives the mail lists', async () => {
  expect((await loadFiles(FLOW_1)).manifest.flows).toMatchObject([
    {
      name: 'end',
      maxParallel: 10,
      notify: { failure: ['ops@example.com', 'dev@example.com'], success: [] },
      jobs: [
        { name: 'étape', retries: 2, retryDelay: 500 },
        { trigger: 'all_done', folder: 'sub' },
      ],
    },
  ]);
});

test('Flow 1.0: leaves and root.node make flows, and a cycle that none reaches is only a warning', async () => {
  const project = await loadFiles({
    'a.cmd.job': 'type=noop\nroot.node=true',
    'b.job': noop(' a.cmd ,, a.cmd'),
    'c.job': 'type=flow\nflow.name=b',
    'x.job': noop('y'),
    'y.job': noop('x'),
    '.hidden/z.job': 'nonsense',
    'ignored.flow': '{',
  });
  expect(flowsOf(project)).toEqual({ 'a.cmd': ['a.cmd'], b: ['a.cmd', 'b'], c: ['c', 'c:a.cmd', 'c:b'] });
  expect(problemsOf(project, 'warning')).toEqual([expect.stringMatching(/^x.job:2: .*never run/)]);
});

test('Flow 2.0: anchors, a pool and a trigger', async () => {
  const { manifest } = await loadFiles({
    ...PROJECT,
    'f.flow': `
trigger: { schedule: { type: cron, value: 0 0 9 ? * * } }
config: &base { millrace.timezone: America/New_York, n: 010 }
nodes:
  - { name: a, type: command, config: { <<: *base, n: yes, millrace.pool: gpu } }`,
  });
  expect(manifest.flows).toMatchObject([
    {
      schedules: [{ cron: '0 0 9 ? * *', timezone: 'America/New_York' }],
      azkaban: { config: { n: '010' } },
      jobs: [{ pool: 'gpu', properties: { n: 'yes', 'millrace.timezone': 'America/New_York' } }],
    },
  ]);
});

test('a trigger with dependencies is never installed as a plain schedule', async () => {
  const trigger =
    'trigger: { maxWaitMins: 5, schedule: { type: cron, value: 0 0 9 ? * * }, triggerDependencies: [{ name: n, type: kafka }] }';
  const project = await loadFiles({ ...PROJECT, 'f.flow': `${trigger}\nnodes: [{ name: a, type: noop }]` });
  expect([project.manifest.flows[0].schedules, problemsOf(project, 'warning')]).toEqual([
    undefined,
    [expect.stringContaining('will NOT start')],
  ]);
});

test('a folder on top stays when a flow names its scripts through it', async () => {
  const flow = 'nodes: [{ name: a, type: command, config: { command: sh top/a.sh } }]';
  const { bundle } = await loadZip(
    zipOf({ 'top/p.project': PROJECT['p.project'], 'top/f.flow': flow, 'top/a.sh': '', 'top/out/': '' }),
  );
  expect(Object.keys(unzipSync(bundle.zip))).toEqual(['top/a.sh', 'top/f.flow', 'top/out/.keep', 'top/p.project']);
});

test('Flow 1.0: every problem is listed, with its file and line', async () => {
  const project = await loadFiles({
    'a.job': 'command=true',
    'b.job': noop('b,load'),
    'c.job': 'type=command\nretries=many\nXmx=3g\ncondition=${a:k} === 1',
    'd.job': 'type=flow\nflow.name=nope',
    'e.job': 'type=command\ndir=C:\\users',
    'f.job': Buffer.from('# caf\xe9\ntype=command\ncommand=echo caf\xe9', 'latin1'),
    'g.job': 'type=command\ncommand=rm -r \\ \n  old',
    'ROOT.job': noop('x'),
    'x.job': noop('y'),
    'y.job': noop('x'),
    'sub/y.job': noop('x'),
  });
  expect(project.manifest.flows).toEqual([]);
  expect(problemsOf(project)).toEqual(
    [
      /^a.job:1: .*no type/,
      /^b.job:2: .*depends on itself/,
      /^b.job:2: .*unknown dependency "load"/,
      /^c.job:2: "retries" is "many"/,
      /^c.job:3: Xmx/,
      /^c.job:4: The condition/,
      /^d.job:2: .*unknown flow "nope"/,
      /^e.job:2: .*backslash/,
      /^f.job:3: .*UTF-8/,
      /^g.job:2: A blank follows the backslash/,
      /^ROOT.job:1: .*ROOT/,
      /^x.job:2: .*cycle: "x" after "y" after "x"/,
      /^y.job:1: Duplicate.*sub\/y.job/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

const bomb = Array.from({ length: 30 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`).join('\n');

test.each([
  ['nodes:\n\t- name: a', /^f.flow:2: .*not valid YAML/],
  ['nodes:\n- name: a\n  type: noop\n  dependOn: [b]', /^f.flow:4: .*Did you mean "dependsOn"/],
  ['nodes:\n- name: a\n  type: noop\n  config:\n    list: [1]', /^f.flow:5: .*plain text/],
  ['nodes:\n- name: a\n  type: flow', /^f.flow:2: .*no "nodes"/],
  ['nodes:\n- name: a\n  type: noop\n  condition: ! ${b:k}', /^f.flow:4: .*quotes/],
  ['nodes: [{name: a, type: noop}]\ntrigger:\n  schedule:\n    type: cron\n    value: 0 99 1 ? * *', /^f.flow:5: .*99/],
  [`a0: &a0 x\n${bomb}`, /too large/],
  ['a: &a [*a]', /too large/],
  ['['.repeat(20_000), /^f.flow:1: /],
])('Flow 2.0 refuses file %#', async (text, problem) => {
  expect(problemsOf(await loadFiles({ ...PROJECT, 'f.flow': text }))).toContainEqual(expect.stringMatching(problem));
});

test('.flow files with no .project file are refused', async () => {
  expect(problemsOf(await loadFiles({ 'f.flow': FLOW_2['f.flow'] }))).toEqual([
    expect.stringContaining('needs a .project'),
  ]);
});

test('embedding that multiplies, and a very long chain, are refused', async () => {
  const levels = Array.from({ length: 15 }, (_, at) => [
    [`a${at}.job`, `type=flow\nflow.name=b${at + 1}`],
    [`b${at}.job`, `type=flow\nflow.name=b${at + 1}\ndependencies=a${at}`],
  ]);
  const chain = Array.from({ length: 12_000 }, (_, at) => [`j${at}.job`, noop(at ? `j${at - 1}` : '')]);
  for (const files of [[...levels.flat(), ['b15.job', noop()]], chain])
    expect(problemsOf(await loadZip(zipOf(Object.fromEntries(files), { level: 0 })))[0]).toContain('too many');
});

describe('a zip is refused', () => {
  const patched = (offset: number, value: number) => {
    const zip = Buffer.from(zipOf({ 'a.job': `${noop()}${' '.repeat(9000)}` }));
    zip.writeUInt32LE(value, zip.indexOf('PK\x01\x02') + offset);
    return zip;
  };
  const many = () => zipOf(Object.fromEntries(Array.from({ length: 20_001 }, (_, at) => [at, ''])), { level: 0 });
  test.each([
    ['outside', () => zipOf({ '../a.job': '' })],
    ['outside', () => zipOf({ 'x\\..\\..\\a.job': '' })],
    ['outside', () => zipOf({ '/etc/a.job': '' })],
    ['outside', () => zipOf({ 'C:\\a.job': '' })],
    ['a link', () => zipOf({ 'a.job': 'target' }, { os: 3, attrs: 0o120777 << 16 })],
    ['folders deep', () => zipOf({ [`${'d/'.repeat(40)}a.job`]: '' })],
    ['two files', () => zipOf({ 'a.job': '', './a.job': '' })],
    ['both a file and a folder', () => zipOf({ a: '', 'a/b.job': '' })],
    ['more than 20000 files', many],
    ['more than 400 MiB', () => patched(24, 2 ** 30)],
    ['damaged', () => patched(24, 100)],
    ['checksum', () => patched(16, 1)],
    ['not a zip', () => Buffer.from('type=noop')],
  ])('as %s', async (words, make) => {
    expect(problemsOf(await loadZip(make()))).toEqual([expect.stringContaining(words)]);
  });
});

test("a folder's data and history stay out of its bundle, and a link out of it is refused", async () => {
  const folder = folderWith({ 'a.job': noop(), '.env': '', '.git/config': '', 'data/millrace.db': '' });
  expect(Object.keys(unzipSync((await loadProject(folder, undefined)).bundle.zip))).toEqual(['.env', 'a.job']);
  symlinkSync(join(folderWith({ other: '' }), 'other'), join(folder, 'link'));
  expect(problemsOf(await loadProject(folder, undefined))).toEqual([expect.stringMatching(/^link:: It is a link/)]);
});
