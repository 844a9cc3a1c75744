// Loads a project for `addProject`, which cannot wait for a promise: pack-project ENTRY FOLDER [NAME]
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKED, type PackReport } from '../lib/cdk/packed.js';
import { LocalWorkbench } from '../lib/local/workbench.js';
import { problemAt, Refusal } from '../lib/model/errors.js';
import { loadProject } from '../lib/project/load.js';

const [entry, folder, name] = process.argv.slice(2) as [string, string, string?];
const workbench = new LocalWorkbench();
let report: PackReport;
try {
  const project = await loadProject(entry, workbench, { name });
  writeFileSync(join(folder, PACKED.bundle), project.bundle.zip);
  writeFileSync(join(folder, PACKED.manifest), JSON.stringify(project.manifest));
  report = { name: project.name, problems: project.problems };
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  report = { name: '', problems: [problemAt(undefined, error.message)] };
} finally {
  await workbench.close();
}
writeFileSync(join(folder, PACKED.report), JSON.stringify(report));
