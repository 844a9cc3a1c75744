import { InvalidArgumentError } from 'commander';
import { type AddCommands, define } from './define.js';

function port(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Use 0 to 65535.');
  return Number(text);
}

export const serverCommands: AddCommands = (program) => {
  define(program, 'serve [path]', 'serve the API and the console on 127.0.0.1, and fire schedules', [
    'serve',
    'serve flows.ts --port 9000',
  ])
    .option('--port <number>', 'the port; 0 takes any that is free', port, 8081)
    .option('--project <name>', "the project's name; by default that of its file or folder")
    .option('--keep <time>', 'how long to keep ended runs, such as 90d or forever; it is remembered (at first 400d)')
    .hook('preAction', (command) => {
      if (command.getOptionValueSource('url') === 'cli') command.error('error: serve takes --port, not --url');
    })
    .action(async (path, options) => (await import('../commands/serve.js')).serve(path, options));
};
