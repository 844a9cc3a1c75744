import type { Context } from 'hono';
import type * as z from 'zod';
import { type Actor, type Role, requireRole } from '../../model/access.js';
import type { Refusal } from '../../model/errors.js';
import type { Services } from '../../runtime/services.js';
import { type Operation, perform } from '../operation.js';
import type { Params } from './params.js';

/** One request of a user who has signed in. */
export interface Call {
  c: Context;
  services: Services;
  actor: Actor;
  params: Params;
  /** Fields that the answer holds even if it is an error. */
  known: Record<string, unknown>;
}

export interface Endpoint {
  /** Any above viewer changes something, so another site may not ask for it. */
  role: Role;
  handle(call: Call): Promise<object | Response>;
  /** How a refusal reads. By default `{error}`, with status 200. */
  refused?(refusal: Refusal, c: Context): object | Response;
}

/** By the value of `ajax` or `action`. */
export type Endpoints = Record<string, Endpoint>;

export const reading = (handle: Endpoint['handle']): Endpoint => ({ role: 'viewer', handle });

/** Azkaban's other style of error. */
export const asMessage = ({ message }: Refusal): object => ({ status: 'error', message });

export function carryOut<Input extends z.ZodObject, Output extends z.ZodType>(
  { services, actor }: Call,
  operation: Operation<Input, Output>,
  input: z.input<Input>,
): Promise<z.output<Output>> {
  requireRole(actor, operation.role);
  return perform(services, operation, input, actor);
}
