import * as z from 'zod';
import { issueToken, withdrawToken } from '../../control/tokens.js';
import { ROLES } from '../../model/access.js';
import { invalid } from '../../model/errors.js';
import { readTokens, type TokenRecord } from '../../store/tokens.js';
import { operation, pageOf } from '../operation.js';
import { isoTime, time } from '../views/common.js';

const actorView = z.object({ name: z.string(), role: z.enum(ROLES) });
const tokenView = actorView.extend({ createdAt: time, createdBy: z.string(), expiresAt: time.nullable() });

function viewToken({ name, role, createdAt, createdBy, expiresAt }: TokenRecord): z.infer<typeof tokenView> {
  return { name, role, createdAt: isoTime(createdAt), createdBy, expiresAt: isoTime(expiresAt) };
}

export const whoami = operation({
  summary: 'The name and role of the token in use',
  method: 'get',
  path: '/whoami',
  role: 'viewer',
  input: z.strictObject({}),
  output: actorView,
  handle: async (_services, _input, { name, role }) => ({ name, role }),
});

export const listTokens = operation({
  summary: 'Every token, by name',
  method: 'get',
  path: '/tokens',
  role: 'admin',
  input: z.strictObject({}),
  output: pageOf(tokenView),
  handle: async ({ tokens }) => ({
    items: (await readTokens(tokens)).map(({ data }) => viewToken(data)),
    cursor: null,
  }),
});

export const createToken = operation({
  summary: 'Make a token. This answer is the only place where it is shown',
  method: 'post',
  path: '/tokens',
  role: 'admin',
  input: z.strictObject({
    name: z
      .string()
      .regex(/^[A-Za-z0-9][\w.@-]{0,63}$/, 'Use a letter or digit, then up to 63 letters, digits, _ . @ or -')
      .describe('Who or what will hold it'),
    role: z.enum(ROLES).default('viewer'),
    expiresAt: z.iso.datetime({ offset: true }).optional().describe('Never by default'),
  }),
  output: tokenView.extend({ token: z.string() }),
  repeats: 'refused',
  async handle(services, { name, role, expiresAt: expiry }, actor) {
    const expiresAt = expiry === undefined ? undefined : Date.parse(expiry);
    if (expiresAt !== undefined && expiresAt <= services.clock.now())
      throw invalid('expiresAt: It is in the past', 'expiresAt');
    const { token, record } = await issueToken(services, { name, role, expiresAt, createdBy: actor.name });
    return { ...viewToken(record), token };
  },
});

export const revokeToken = operation({
  summary: 'Revoke a token at once',
  method: 'delete',
  path: '/tokens/{name}',
  role: 'admin',
  input: z.strictObject({ name: z.string() }),
  output: tokenView,
  audit: () => ({ action: 'tokens.revoke' }),
  handle: async (services, { name }) => viewToken(await withdrawToken(services, name)),
});
