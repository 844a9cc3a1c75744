import { relative, resolve } from 'node:path';
import { scaffoldProject } from '../../project/scaffold.js';
import { plain, printResult, shellWord } from '../output.js';
import type { CommonOptions } from '../usage/define.js';

export function init(folder: string, options: CommonOptions): void {
  const full = resolve(folder);
  const today = new Date().toISOString().slice(0, 10);
  printResult(options, { folder: full, ...scaffoldProject(full) }, ({ project, written, kept, install }) =>
    plain(
      [
        `Made project ${project}: ${written.join(', ')}.${kept.length > 0 ? ` Kept your ${kept.join(', ')}.` : ''}\n`,
        ...(relative('.', full) === '' ? [] : [`  cd ${shellWord(folder)}`]),
        `  ${install}`,
        `  npx millrace run flows.ts --param date=${today}`,
        '  npx vitest run                 # test it',
        '  npx millrace serve flows.ts    # the console, on this machine',
        '  npx cdk deploy                 # the same on AWS',
      ].join('\n'),
    ),
  );
}
