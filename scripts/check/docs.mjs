// Checks the manual, or the pages named: each `ts` sample against the package's declarations, and each link.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { globSync } from 'tinyglobby';
import { report } from './report.mjs';

const FENCE = /^ *```(\w*)\n(.*?)^ *```$/gms;

const pages = process.argv.length > 2 ? process.argv.slice(2) : globSync(['*.md', '{docs,examples}/**/*.md']);
const read = (page) => readFileSync(page, 'utf8');
const proseOf = (page) => read(page).replace(FENCE, '');

/** As GitHub makes them. */
function anchorsOf(page) {
  return [...proseOf(page).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
}

function brokenLinks(page) {
  const prose = proseOf(page).replace(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)].flatMap(([, link]) => {
    const [path, anchor] = link.split('#');
    const target = path ? resolve(dirname(page), decodeURI(path)) : page;
    const isFound = existsSync(target) && (!anchor || !target.endsWith('.md') || anchorsOf(target).includes(anchor));
    return isFound ? [] : `${page}: the link to ${link} leads nowhere.`;
  });
}

/** The samples become the files of a project that has the package's declarations installed. */
function typeErrors(folder) {
  const samples = pages.flatMap((page) => {
    const text = read(page);
    return [...text.matchAll(FENCE)]
      .filter(([, language]) => language === 'ts' || language === 'typescript')
      .map(({ 2: code, index }) => ({ page, code, line: text.slice(0, index).split('\n').length }));
  });
  if (samples.length === 0) return [];
  for (const [at, { code }] of samples.entries()) writeFileSync(join(folder, `sample-${at}.ts`), code);
  const compilerOptions = { target: 'es2023', module: 'nodenext', types: ['node'], strict: true, skipLibCheck: true };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ type: 'module' }));
  const installed = join(folder, 'node_modules/millrace');
  cpSync('package.json', join(installed, 'package.json'));
  execFileSync(process.execPath, ['scripts/types.mjs', join(installed, 'dist/types')], { stdio: 'inherit' });
  const tsc = ['node_modules/typescript/bin/tsc', '--noEmit', '--pretty', 'false', '-p', folder];
  const { status, stdout, stderr } = spawnSync(process.execPath, tsc, { encoding: 'utf8' });
  const placed = (_, at, line) => `${samples[at].page}:${samples[at].line + Number(line)}`;
  return status === 0 ? [] : [stdout.replace(/^\S*sample-(\d+)\.ts\((\d+),\d+\)/gm, placed) + stderr];
}

const folder = mkdtempSync('.millrace-samples-');
try {
  report([...pages.flatMap(brokenLinks), ...typeErrors(folder)]);
} finally {
  rmSync(folder, { recursive: true });
}
