import { userInfo } from 'node:os';
import type * as z from 'zod';
import type { Services } from '../runtime/services.js';
import { performOnce } from './idempotency.js';
import type { Actor, Operation } from './operation.js';

/** Calls operations, in this process or on a server. A refusal rejects with a Refusal either way. */
export interface Client {
  call<Input extends z.ZodObject, Output extends z.ZodType>(
    operation: Operation<Input, Output>,
    input: z.input<Input>,
    idempotencyKey?: string | undefined,
  ): Promise<z.output<Output>>;
}

/** Whoever can write to the data folder can do anything with it. */
export function localActor(): Actor {
  try {
    return { name: userInfo().username, role: 'admin' };
  } catch {
    // A container may run as a user id that has no name.
    return { name: `uid ${process.getuid?.()}`, role: 'admin' };
  }
}

export function localClient(services: Services, actor = localActor()): Client {
  return { call: async (operation, input, key) => performOnce(services, operation, input, actor, key) as never };
}
