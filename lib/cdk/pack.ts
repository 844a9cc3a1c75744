import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FileSystem } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { describeProblem } from '../model/errors.js';
import { PROJECT_NAME } from '../model/ids.js';
import type { Manifest } from '../model/spec.js';
import { PACKAGE_ROOT } from '../project/installation.js';
import { PACKED, type PackReport } from './packed.js';
import { badProp, type ProjectProps } from './props.js';

export interface PackedProject extends PackReport {
  /** A temporary folder with the files of `PACKED`. */
  folder: string;
  manifest: Manifest;
}

/** Loads, checks and bundles a project in a process of its own, since synthesis is synchronous. */
export function packProject(scope: Construct, { entry, name }: ProjectProps): PackedProject {
  if (typeof entry !== 'string' || entry === '')
    throw badProp(scope, 'entry', entry, "Give the path of the project's file or folder, such as './flows.ts'.");
  if (name !== undefined && !PROJECT_NAME.test(name))
    throw badProp(scope, 'name', name, 'Give a letter, then up to 63 letters, digits, _ or -.');
  const folder = FileSystem.mkdtemp('millrace-project-');
  const program = join(PACKAGE_ROOT, 'dist', 'cdk', 'pack-project.js');
  execFileSync(process.execPath, [program, entry, folder, ...(name ? [name] : [])], { stdio: ['ignore', 2, 2] });
  const read = (file: string) => JSON.parse(readFileSync(join(folder, file), 'utf8'));
  const report: PackReport = read(PACKED.report);
  const errors = report.problems.filter(({ severity }) => severity === 'error').map(describeProblem);
  if (errors.length > 0) throw badProp(scope, 'entry', entry, `Correct it, or the project:\n${errors.join('\n')}`);
  return { ...report, folder, manifest: read(PACKED.manifest) };
}
