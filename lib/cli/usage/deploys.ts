import { type AddCommands, define, defineGroup, withPaging } from './define.js';

const commands = (): Promise<typeof import('../commands/projects.js')> => import('../commands/projects.js');

export const deployCommands: AddCommands = (program) => {
  define(program, 'init [folder]', 'make a project with a flow, a test and a CDK app', ['init billing']).action(
    async (folder = '.', options) => (await import('../commands/init.js')).init(folder, options),
  );

  define(program, 'deploy <path>', "make a project's files its current version, and launch nothing", [
    'deploy flows.ts',
    'deploy flows.ts --project bank --url URL',
  ])
    .option('--project <name>', "the project's name; by default that of its file or folder")
    .action(async (path, options) => (await commands()).deploy(path, options));

  const projects = defineGroup(program, 'projects', 'list projects, their flows and versions, or delete one', [
    'projects',
    'projects bank',
  ]);

  const examples = ['projects list', 'projects list bank'];
  withPaging(
    define(projects, 'list [project]', 'list projects, or the flows of one', examples, { isDefault: true }),
  ).action(async (project, options) =>
    project === undefined ? (await commands()).projects(options) : (await commands()).flows(project, options),
  );

  withPaging(define(projects, 'versions <project>', "list a project's versions", ['projects versions bank'])).action(
    async (project, options) => (await commands()).versions(project, options),
  );

  define(projects, 'delete <project>', 'delete a project and its schedules', ['projects delete bank']).action(
    async (project, options) => (await commands()).remove(project, options),
  );
};
