import { listAudit } from '../../api/operations/audit.js';
import { createToken, listTokens, revokeToken, whoami } from '../../api/operations/tokens.js';
import type { Role } from '../../model/access.js';
import { withConnection } from '../connection.js';
import { firstFilled, type PageOptions, printPage, readPage } from '../lists.js';
import { note, printResult } from '../output.js';
import { cell, pairsText } from '../render.js';
import type { CommonOptions } from '../usage/define.js';

export async function create(name: string, options: CommonOptions & { role: Role; expiresIn?: number }): Promise<void> {
  const { role, expiresIn } = options;
  const expiresAt = expiresIn === undefined ? undefined : new Date(Date.now() + expiresIn).toISOString();
  const made = await withConnection({ ...options, create: true }, (connection) =>
    connection.call(createToken, { name, role, expiresAt }),
  );
  if (!options.json) note(`Made the ${role} token "${name}". It is not shown again.`);
  printResult(options, made, ({ token }) => token);
}

export async function list(options: CommonOptions): Promise<void> {
  printPage(options, await readPage(options, (connection) => connection.call(listTokens, {})), 'No tokens.', {
    NAME: ({ name }) => name,
    ROLE: ({ role }) => role,
    MADE: ({ createdAt }) => createdAt,
    BY: ({ createdBy }) => cell(createdBy),
    EXPIRES: ({ expiresAt }) => expiresAt ?? 'never',
  });
}

export async function revoke(name: string, options: CommonOptions): Promise<void> {
  const revoked = await withConnection(options, (connection) => connection.call(revokeToken, { name }));
  printResult(options, revoked, () => `Revoked the token "${name}".`);
}

export async function identify(options: CommonOptions): Promise<void> {
  const actor = await withConnection(options, (connection) => connection.call(whoami, {}));
  printResult(options, actor, ({ name, role }) => `${cell(name)} (${role})`);
}

export async function audit(run: string | undefined, options: PageOptions & { project?: string }): Promise<void> {
  const { project, limit } = options;
  const page = await readPage(options, (connection) =>
    firstFilled(options.cursor, (cursor) => connection.call(listAudit, { project, run, limit, cursor })),
  );
  printPage(options, page, 'Nothing has been done.', {
    WHEN: ({ at }) => at,
    WHO: ({ by }) => cell(by, 40),
    DID: ({ action }) => action,
    TO: (record) => record.run ?? record.project ?? '',
    DETAILS: ({ details }) => cell(pairsText(details), 100),
  });
}
