import * as z from 'zod';
import { checkManifest } from '../../compiler/check-manifest.js';
import type { Problem } from '../../model/errors.js';
import { formatBytes } from '../../model/limits.js';
import type { FlowSpec } from '../../model/spec.js';
import type { Files } from '../../sandbox/bundles.js';
import { AZKABAN_LIMITS } from '../limits.js';
import { Findings, type FlowDraft } from './draft.js';
import { refuseFile, Unreadable } from './file-list.js';
import { flattenFlows, type Overrides } from './flatten.js';
import { readFlow1 } from './flow1.js';
import { readFlow2 } from './flow2.js';

/** Kept among the project's files, so the next upload drops it, as Azkaban drops its overrides. */
export const OVERRIDES_FILE = '.millrace-overrides.json';

export interface AzkabanProject {
  flows: FlowSpec[];
  /** What each run's workspace starts with. */
  files: Files;
  /** Their paths are those in the zip or folder. */
  problems: Problem[];
}

const decoder = new TextDecoder();
const isVisible = (path: string): boolean => !/(^|\/)\./.test(path);

function textsOf(files: Files, extensions: RegExp): Map<string, string> {
  const paths = Object.keys(files).filter((path) => extensions.test(path) && isVisible(path));
  let total = 0;
  return new Map(
    paths.sort().map((path) => {
      const content = files[path] as Uint8Array;
      const { definitionBytes, allDefinitionBytes } = AZKABAN_LIMITS;
      total += content.length;
      if (content.length > definitionBytes)
        refuseFile(path, `It is ${formatBytes(content.length)}; the limit is ${formatBytes(definitionBytes)}.`);
      if (total > allDefinitionBytes)
        refuseFile(path, `With it, the files that define jobs pass the limit of ${formatBytes(allDefinitionBytes)}.`);
      return [path, decoder.decode(content)];
    }),
  );
}

/** The one folder that holds everything, as when a folder is zipped in place of its contents. */
function topFolder(files: Files): string {
  const paths = Object.keys(files);
  const top = /^[^/.][^/]*\//.exec(paths[0] ?? '')?.[0];
  if (!top || !paths.every((path) => path.startsWith(top))) return '';
  // Azkaban runs Flow 2.0 jobs above that folder, so a project that was written for it names its scripts through it.
  const words = new Set([...textsOf(files, /\.flow$/).values()].flatMap((text) => text.split(/\.\/|\}\/|[\s"'=:,;]+/)));
  const named = paths.some((path) => words.has(path)) && !paths.some((path) => path.startsWith(top + top));
  return named ? '' : top;
}

function readDrafts(files: Files, findings: Findings): FlowDraft[] {
  const first = (extension: string): string | undefined =>
    Object.keys(files).find((path) => path.endsWith(extension) && isVisible(path));
  if (first('.project')) {
    if (!first('.flow'))
      findings.warn(
        { file: first('.project') as string },
        'There is no .flow file, so the project has no flows. With a .project file, .job files are ignored.',
      );
    return readFlow2(textsOf(files, /\.(project|flow)$/), findings);
  }
  if (first('.job')) return readFlow1(textsOf(files, /\.(job|properties)$/), findings);
  const flow = first('.flow');
  if (flow)
    findings.error(
      { file: flow, line: 1 },
      'A .flow file needs a .project file beside it that says: azkaban-flow-version: 2.0',
    );
  else findings.error(undefined, "There is no flows.ts, and none of Azkaban's .job or .flow files.");
  return [];
}

export function overridesIn(files: Files): Overrides {
  const content = files[OVERRIDES_FILE];
  try {
    return content
      ? z.record(z.string(), z.record(z.string(), z.string())).parse(JSON.parse(decoder.decode(content)))
      : {};
  } catch {
    return refuseFile(OVERRIDES_FILE, 'It is damaged. Remove it.');
  }
}

/** Loads and checks the files that `read` gives. It runs nothing of the project's. */
export async function readProject(read: () => Files | Promise<Files>): Promise<AzkabanProject> {
  let top = '';
  const placed = (problem: Problem): Problem => ({ ...problem, file: problem.file && top + problem.file });
  try {
    const given = await read();
    top = topFolder(given);
    const files = top
      ? Object.fromEntries(Object.entries(given).map(([path, content]) => [path.slice(top.length), content]))
      : given;
    const findings = new Findings();
    const drafts = readDrafts(files, findings);
    const flows = flattenFlows(drafts, overridesIn(files), findings);
    // A flow with a fault in its files would only have that fault reported again, less exactly.
    const faulty = new Set(findings.problems.flatMap(({ severity, file }) => (severity === 'error' ? [file] : [])));
    const sound = flows.filter(
      (flow) => !findings.hasErrors || (flow.azkaban?.config && !faulty.has(flow.source?.file)),
    );
    for (const problem of checkManifest({ flows: sound })) findings.add(problem);
    return { flows, files, problems: findings.problems.map(placed) };
  } catch (error) {
    if (error instanceof Unreadable) return { flows: [], files: {}, problems: [placed(error.problem)] };
    throw error;
  }
}
