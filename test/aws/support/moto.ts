import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, request } from 'node:http';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll } from 'vitest';
import { PYTHON } from './install.js';

export const ACCOUNT = '123456789012';

/** One request to AWS. `caller` is the access key that signed it. */
export interface Call {
  caller: string;
  service: string;
  /** Such as `PutItem`, for services that name it in a header. */
  operation: string | undefined;
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

type Answer = { status: number; headers: IncomingHttpHeaders; body: Buffer | string };

export function functionArn(name: string) {
  return `arn:aws:lambda:us-east-1:${ACCOUNT}:function:${name}`;
}

/**
 * One moto for the test file, behind a gateway that all SDK clients made from then on will use. The gateway records
 * calls, and answers invocations of Lambda, moto's own among them, with the handlers in `functions`.
 */
export function motoForFile() {
  let child;
  let motoPort: number;
  let dynamoTurn: Promise<unknown> = Promise.resolve();
  const moto = {
    url: '',
    calls: [] as Call[],
    functions: new Map<string, (event) => Promise<unknown>>(),
    findFunction: undefined as ((name: string) => Promise<(event) => Promise<unknown>>) | undefined,
    /** Lets a test stand between a call and moto. Returning undefined drops the connection. */
    intercept: undefined as ((call: Call, pass: () => Promise<Answer>) => Promise<Answer | undefined>) | undefined,
  };

  function forward({ method, url: path, headers, body }: Call) {
    return new Promise<Answer>((resolve, reject) => {
      const { expect: _, 'transfer-encoding': __, ...kept } = headers;
      const options = { host: '127.0.0.1', port: motoPort, method, path, agent: false };
      request({ ...options, headers: { ...kept, 'content-length': body.length } }, async (answer) => {
        const { connection: _, ...headers } = answer.headers;
        resolve({ status: answer.statusCode, headers, body: await buffer(answer) });
      })
        .on('error', reject)
        .end(body);
    });
  }

  async function invoke(name: string, body: Buffer): Promise<Answer> {
    const headers = { 'content-type': 'application/json' };
    try {
      const handler = moto.functions.get(name) ?? (await moto.findFunction?.(name));
      if (!handler) throw new Error(`No handler stands for the function ${name}`);
      return { status: 200, headers, body: JSON.stringify((await handler(JSON.parse(body.toString()))) ?? null) };
    } catch (error) {
      const failure = JSON.stringify({ errorType: error.name, errorMessage: error.message });
      return { status: 200, headers: { ...headers, 'x-amz-function-error': 'Unhandled' }, body: failure };
    }
  }

  function answer(call: Call): Promise<Answer> {
    const name = /^\/[\d-]+\/functions\/(?:.*:)?([^/]+)\/invocations/.exec(decodeURIComponent(call.url))?.[1];
    if (name) return invoke(name, call.body);
    if (call.service !== 'dynamodb') return forward(call);
    // moto checks a condition and then writes, with no lock between the two.
    const result = dynamoTurn.then(() => forward(call));
    dynamoTurn = result.catch(() => {});
    return result;
  }

  const gateway = createServer({ requestTimeout: 0 }, async (incoming, outgoing) => {
    try {
      const { method, url, headers } = incoming;
      const signed = /Credential=([^/]+)\/\d+\/[^/]+\/([^/]+)/.exec(headers.authorization ?? decodeURIComponent(url));
      const operation = headers['x-amz-target']?.toString().split('.').at(-1);
      const body = await buffer(incoming);
      const call = { caller: signed?.[1], service: signed?.[2], operation, method, url, headers, body };
      moto.calls.push(call);
      const result = await (moto.intercept ? moto.intercept(call, () => answer(call)) : answer(call));
      if (result) outgoing.writeHead(result.status, result.headers).end(result.body);
      else outgoing.destroy();
    } catch {
      outgoing.destroy();
    }
  });
  gateway.keepAliveTimeout = 0;

  beforeAll(async () => {
    await once(gateway.listen(0, '127.0.0.1'), 'listening');
    const { port } = gateway.address();
    moto.url = `http://127.0.0.1:${port}`;
    process.env.AWS_ENDPOINT_URL = moto.url;
    // moto's engine sends its tasks to MOTO_PORT. -P keeps the script from being taken for the package.
    child = spawn(PYTHON, ['-P', fileURLToPath(new URL('moto.py', import.meta.url))], {
      env: { ...process.env, MOTO_PORT: String(port) },
      stdio: ['pipe', 'pipe', process.env.MOTO_LOG ? 'inherit' : 'ignore'],
    });
    for await (const line of createInterface(child.stdout)) {
      motoPort = Number(line);
      break;
    }
    child.stdout.resume();
    if (!motoPort) throw new Error('moto did not start. Set MOTO_LOG=1 to see why.');
  });

  afterAll(() => {
    child?.kill('SIGKILL');
    gateway.close();
    gateway.closeAllConnections();
  });

  return moto;
}

export type Moto = ReturnType<typeof motoForFile>;
