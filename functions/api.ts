import { getConnInfo, handle } from 'hono/aws-lambda';
import { LRUCache } from 'lru-cache';
import { createApp } from '../lib/api/http/app.js';
import { openControl } from '../lib/aws/control.js';
import { adminSecretName, readSettings } from '../lib/aws/settings.js';
import { readSecret } from '../lib/ports/aws/secrets-manager.js';

/** A new value of the secret replaces the old token within this time. */
const ADMIN_TOKEN_KEPT_MS = 60_000;

const { services } = await openControl();
const adminSecret = adminSecretName(readSettings().name);
const secrets = new LRUCache<string, string>({
  max: 1,
  ttl: ADMIN_TOKEN_KEPT_MS,
  fetchMethod: async (id) => (await readSecret(id))?.trim() ?? '',
});

/** The API and the console, behind API Gateway. */
export const handler = handle(
  createApp({
    services,
    adminToken: () => secrets.forceFetch(adminSecret),
    addressOf: (c) => getConnInfo(c).remote.address ?? '',
  }),
);
