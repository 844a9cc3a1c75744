import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { zipSync } from 'fflate';
import { expect } from 'vitest';
import { registerProject } from '../../lib/deploy/register.js';
import { loadProject } from '../../lib/project/load.js';
import { openEngine, until } from '../support/engine.js';
import { folderWith } from '../support/files.js';

export const PROJECT = { 'p.project': 'azkaban-flow-version: 2.0\n' };

export function zipOf(files, options = {}) {
  const entries = Object.entries(files).map(([name, text]) => [
    name,
    typeof text === 'string' ? Buffer.from(text) : text,
  ]);
  return zipSync(Object.fromEntries(entries), options);
}

export const loadFiles = (files) => loadProject(folderWith(files), undefined, { name: 'test' });
export const loadZip = (zip) => loadProject(join(folderWith({ 'p.zip': zip }), 'p.zip'), undefined, { name: 'test' });

/** Each problem as `file:line: message`. */
export function problemsOf({ problems }, severity = 'error') {
  return problems
    .filter((problem) => problem.severity === severity)
    .map(({ file, line, message }) => `${file.replace(/.*millrace-test-\w+\/?/, '')}:${line ?? ''}: ${message}`);
}

/** An engine with Azkaban's files registered as the project "test". */
export async function azkabanEngine(files, engine = openEngine()) {
  const project = await loadFiles(files);
  expect(problemsOf(project)).toEqual([]);
  await registerProject(engine.services, { ...project, by: 'tester' });
  return engine;
}

/** Real jobs that run until the test ends them: each makes a named pipe, and reads its exit code from it. */
export function gates() {
  const folder = folderWith();
  const pipe = (run, job) => join(folder, `${run}.${job}`);
  const script = `gate="${folder}/$MILLRACE_RUN.$MILLRACE_JOB"; mkfifo "$gate"; read code output < "$gate"; echo "$output" > "$JOB_OUTPUT_PROP_FILE"; exit "$code"`;
  return {
    files: { 'gate.sh': script },
    on(engine, run: string) {
      const isRunning = (job) => existsSync(pipe(run, job));
      const whileRunning = (...jobs) => until(() => jobs.every(isRunning));
      async function end(job, verdict) {
        await whileRunning(job);
        const { attempts } = (await engine.show(run)).jobs[job];
        await writeFile(pipe(run, job), `${verdict}\n`);
        await rm(pipe(run, job));
        await until(async () => {
          const now = (await engine.show(run)).jobs[job];
          return now.attempts > attempts || !['RUNNING', 'KILLING'].includes(now.status);
        });
      }
      return {
        run,
        whileRunning,
        output: (job, values) => end(job, `0 ${JSON.stringify(values)}`),
        fail: (job) => end(job, 1),
        async succeed(...jobs) {
          for (const job of jobs) await end(job, 0);
        },
        /** Lets every job that still runs, or starts, succeed. */
        finish: () =>
          until(async () => {
            const shown = await engine.show(run);
            for (const [job, { status }] of Object.entries(shown.jobs))
              if (status === 'RUNNING' && isRunning(job)) await end(job, 0);
            return shown.endedAt && shown;
          }),
      };
    },
  };
}

/** A `nodes` list of gated jobs, from paths such as `a>b,c>d`. JSON is YAML too. */
export function nodesOf(paths: string[], extras = {}) {
  const after = new Map<string, string[]>();
  for (const stages of paths.map((path) => path.split('>').map((stage) => stage.split(','))))
    stages.forEach((names, at) => {
      for (const name of names) after.set(name, [...(after.get(name) ?? []), ...(stages[at - 1] ?? [])]);
    });
  const gated = { type: 'command', config: { command: 'sh gate.sh' } };
  return [...after].map(([name, dependsOn]) => ({ name, dependsOn, ...gated, ...extras[name] }));
}

/** The same graph as `.job` files. */
export function jobFilesOf(paths: string[], extras = {}) {
  return Object.fromEntries(
    nodesOf(paths).map(({ name, dependsOn }) => [
      `${name}.job`,
      `type=command\ncommand=sh gate.sh\ndependencies=${dependsOn}\n${extras[name] ?? ''}`,
    ]),
  );
}
