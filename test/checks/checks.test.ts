import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, ROOT } from '../support/files.js';

function check(name: string, cwd: string, ...args: string[]) {
  const script = join(ROOT, 'scripts/check', `${name}.mjs`);
  const { status, stderr } = spawnSync(process.execPath, [script, ...args], { cwd, encoding: 'utf8' });
  return { status, lines: stderr.split('\n').filter(Boolean) };
}

const TREE = {
  'docs/architecture.md': '| Folder of `lib/` | Holds |\n| - | - |\n| `low` | a |\n| `high` | b |\n\n',
  'lib/low/a.ts': '',
  'lib/high/b.ts': "import { a } from '../low/a.js';",
};

test.each([
  "import type { B } from '../high/b.js';",
  "import {\n  b,\n} from '../high/b.js';",
  "export * from '../high/b.js';",
  "import '../high/b.js';",
  "const { b } = await import('../high/b.js');",
])('an import against the order of folders is refused: %j', (source) => {
  expect(check('imports', folderWith({ ...TREE, 'lib/low/a.ts': source }))).toEqual({
    status: 1,
    lines: [expect.stringContaining('lib/low/a.ts imports lib/high/b.js')],
  });
});

test('every folder needs a place in the order', () => {
  expect(check('imports', folderWith(TREE))).toEqual({ status: 0, lines: [] });
  expect(check('imports', folderWith({ ...TREE, 'lib/new/c.ts': '' })).lines).toEqual([
    'lib/new has no row in docs/architecture.md.',
  ]);
});

test('a dead link, a dead anchor and a sample that does not compile are each named', () => {
  const sample = (code: string) => `\`\`\`ts\nimport { flow } from 'millrace';\n${code}\n\`\`\`\n`;
  const folder = folderWith({
    'a.md': `[a](b.md#the-ctxkey) [b](b.md#gone) [c](gone.md)\n${sample("flow('f');")}${sample('flow(1);')}`,
    'b.md': '## The `ctx.key`\n',
  });
  expect(check('docs', ROOT, join(folder, 'a.md'))).toEqual({
    status: 1,
    lines: ['link to b.md#gone', 'link to gone.md', 'a.md:8: error TS2345'].map((text) =>
      expect.stringContaining(text),
    ),
  });
});

test('the notices name the libraries bundled for Node, for Lambda and for the browser', () => {
  const notices = readFileSync(join(ROOT, 'dist/lambda/dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  for (const name of ['commander', '@aws-sdk/client-dynamodb', 'react-dom', '@fontsource-variable/inter'])
    expect(notices).toContain(`\n${name} `);
});
