// A folder of lib/ may import only from those above it in the table of docs/architecture.md.
import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { globSync } from 'tinyglobby';
import { relativeImports } from '../imports.mjs';
import { report } from './report.mjs';

const PAGE = 'docs/architecture.md';

const [table = ''] = /^\| Folder of `lib\/`.*?\n\n/ms.exec(readFileSync(PAGE, 'utf8')) ?? [];
const order = [...table.matchAll(/^\| `([\w-]+)`/gm)].map(([, folder]) => folder);
const files = globSync('lib/*/**/*.{ts,tsx}');
const folderOf = (path) => /^lib\/([^/]+)\//.exec(path)?.[1];
const folders = [...new Set(files.map(folderOf))];

function wrongImports(file) {
  const own = folderOf(file);
  return relativeImports(readFileSync(file, 'utf8'))
    .map((path) => posix.join(posix.dirname(file), path))
    .filter((target) =>
      folderOf(target) ? order.indexOf(folderOf(target)) > order.indexOf(own) : target !== 'package.json',
    )
    .map((target) => `${file} imports ${target}, which is not above "${own}" in the table of ${PAGE}.`);
}

report([
  ...folders.filter((folder) => !order.includes(folder)).map((folder) => `lib/${folder} has no row in ${PAGE}.`),
  ...order.filter((folder) => !folders.includes(folder)).map((folder) => `${PAGE} lists lib/${folder}, which is gone.`),
  ...files.filter((file) => order.includes(folderOf(file))).flatMap(wrongImports),
]);
