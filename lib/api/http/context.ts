import type { Context, Hono } from 'hono';
import type { Services } from '../../runtime/services.js';
import type { Gate } from './gate.js';

/** What the routes of the application share. */
export interface AppContext {
  services: Services;
  gate: Gate;
  /** The client's network address, for `gate.signIn`. */
  addressOf(c: Context): string;
}

/** Adds routes at the root. They do their own signing in; a Refusal that they throw is answered as problem+json. */
export type Mount = (app: Hono, context: AppContext) => void;
