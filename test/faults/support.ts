import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { until } from '../support/engine.js';
import { ROOT } from '../support/files.js';
import { startServing } from './served.js';

/** The built server, until the test ends. `prefix` is a command that starts it. */
export function serveIn(folder: string, args: string[] = [], prefix: string[] = []) {
  const server = startServing([...prefix, process.execPath, join(ROOT, 'dist/millrace.js')], folder, args);
  const kill = async () => {
    server.child.kill('SIGKILL');
    await server.exited;
  };
  onTestFinished(kill);
  const ended = (run: string) =>
    until(async () => {
      const { body } = await server.call('GET', `/runs/${run}?wait=1000`);
      return body.endedAt && body;
    });
  const start = async (flow: string, params = {}) =>
    (await server.call('POST', '/runs', { project: 'p', flow, params })).body.id;
  return { ...server, kill, ended, start, run: async (flow: string, params = {}) => ended(await start(flow, params)) };
}
