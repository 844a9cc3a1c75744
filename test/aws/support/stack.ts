import { execFile, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { GetFunctionCommand, LambdaClient, ListFunctionsCommand } from '@aws-sdk/client-lambda';
import { CreateScheduleGroupCommand, SchedulerClient } from '@aws-sdk/client-scheduler';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { afterAll, beforeAll } from 'vitest';
import { ROOT } from '../../support/files.js';
import { ACCOUNT, type Moto } from './moto.js';

/** moto has no HTTP APIs, so the stack is told its address and never asks for the API's own. */
const CONTEXT = ['-c', 'url=https://batch.example.com', '-c', 'mailFrom=batch@example.com'];

/** What API Gateway does: turns each request into an event of payload format 2.0. */
function httpApi(invoke) {
  return createServer(async (request, response) => {
    const [rawPath, rawQueryString = ''] = request.url.split(/\?(.*)/s);
    const body = await buffer(request);
    const answer = await invoke({
      version: '2.0',
      routeKey: '$default',
      rawPath,
      rawQueryString,
      headers: request.headers,
      requestContext: { domainName: request.headers.host, http: { method: request.method, sourceIp: '127.0.0.1' } },
      body: body.length > 0 ? body.toString('base64') : undefined,
      isBase64Encoded: true,
    }).catch((error) => ({ statusCode: 500, body: error.message }));
    response.writeHead(answer.statusCode, answer.headers);
    response.end(Buffer.from(answer.body, answer.isBase64Encoded ? 'base64' : 'utf8'));
  });
}

/**
 * `cdk deploy` of `app` onto moto, for the test file. Each function is its asset, in a process of its own outside
 * this repository, with the template's environment. It signs its calls with its own name.
 */
export function stackForFile(moto: Moto, app = 'dist/cdk/app.js') {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-stack-'));
  const hosts = new Map<string, Promise<(event) => Promise<unknown>>>();
  const children = [];
  const read = (file: string) => JSON.parse(readFileSync(join(folder, file), 'utf8'));

  async function host(FunctionName: string) {
    const { Configuration } = await new LambdaClient().send(new GetFunctionCommand({ FunctionName }));
    const { Handler, Timeout, Environment } = Configuration;
    const { Code } = Object.values(stack.template.Resources).find(
      ({ Properties }) => Properties?.Handler === Handler,
    ).Properties;
    const [module, name] = Handler.split('.');
    const file = join(folder, `asset.${Code.S3Key.replace('.zip', '')}`, `${module}.js`);
    const aws = Object.entries(process.env).filter(([variable]) => /^(AWS_|PATH$)/.test(variable));
    const own = { AWS_ACCESS_KEY_ID: FunctionName, TMPDIR: mkdtempSync(join(folder, 'tmp-')), NODE_NO_WARNINGS: '1' };
    const child = fork(join(ROOT, 'test/aws/support/lambda-host.mjs'), [file, name, String(Timeout)], {
      env: { ...Object.fromEntries(aws), ...Environment.Variables, ...own },
      execArgv: [],
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    });
    children.push(child);
    createInterface(child.stdout).on('line', (line) => stack.logged.push(line));
    const waiting = [];
    child.on('message', ({ id, result, error }) => (error ? waiting[id].reject(error) : waiting[id].resolve(result)));
    return (event) =>
      new Promise((resolve, reject) => child.send({ id: waiting.push({ resolve, reject }) - 1, event }));
  }

  function findFunction(name: string) {
    if (!hosts.has(name)) hosts.set(name, host(name));
    return hosts.get(name);
  }

  function cdk(...args: string[]) {
    const endpoints = {
      AWS_ENDPOINT_URL_S3: moto.url,
      AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: moto.url.replace('127.0.0.1', 'localhost'),
      CDK_S3_FORCE_PATH_STYLE: 'true',
      CDK_HOME: join(folder, 'home'),
    };
    return promisify(execFile)(join(ROOT, 'node_modules/.bin/cdk'), [...args, '--no-notices'], {
      cwd: ROOT,
      env: { ...process.env, ...endpoints },
    });
  }

  const server = httpApi((event) => stack.invoke('api', event));
  const stack = {
    url: '',
    token: randomUUID(),
    template: undefined,
    outputs: {} as Record<string, string>,
    /** Lambda's configuration of each function. */
    functions: [],
    /** What the functions wrote to their logs. Only faults go there. */
    logged: [] as string[],
    /** The first function that serves this file of `functions/`. */
    functionOf: (entry: string) => stack.functions.find(({ Handler }) => Handler === `dist/${entry}.handler`),
    invoke: async (entry: string, event) => (await findFunction(stack.functionOf(entry).FunctionName))(event),
  };

  beforeAll(async () => {
    moto.findFunction = findFunction;
    await cdk('synth', '--quiet', '--app', `node ${app}`, '--output', folder, ...CONTEXT);
    await cdk('bootstrap', `aws://${ACCOUNT}/us-east-1`, '--app', folder);
    stack.template = read('Millrace.template.json');
    // moto's CloudFormation skips these two types.
    const nameOf = (type: string) =>
      Object.values(stack.template.Resources).find(({ Type }) => Type === type).Properties.Name;
    await new SecretsManagerClient().send(
      new CreateSecretCommand({ Name: nameOf('AWS::SecretsManager::Secret'), SecretString: stack.token }),
    );
    await new SchedulerClient().send(new CreateScheduleGroupCommand({ Name: nameOf('AWS::Scheduler::ScheduleGroup') }));
    const flags = ['--require-approval', 'never', '--method', 'direct', '--outputs-file', join(folder, 'outputs.json')];
    await cdk('deploy', '--app', folder, ...flags);
    stack.outputs = read('outputs.json').Millrace;
    stack.functions = (await new LambdaClient().send(new ListFunctionsCommand())).Functions;
    await once(server.listen(0, '127.0.0.1'), 'listening');
    stack.url = `http://127.0.0.1:${server.address().port}`;
  }, 600_000);

  afterAll(async () => {
    server.close();
    await Promise.all(children.map((child) => child.kill('SIGKILL') && once(child, 'exit')));
    rmSync(folder, { recursive: true, force: true });
  });

  return stack;
}
