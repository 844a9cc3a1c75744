import { Refusal } from './errors.js';

/** Each role may do all that the ones before it may. */
export const ROLES = ['viewer', 'operator', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** Who is asking. The name goes into the records of what they do. */
export interface Actor {
  name: string;
  role: Role;
  once?: Once | undefined;
}

/** Marks a request that must not be carried out twice. Both fields are digests. */
export interface Once {
  key: string;
  /** Tells a repeat from another request that reuses the key. */
  request: string;
}

/** The holder of the token that a server is given at its start, which is not in the store. */
export const FIRST_ADMIN: Actor = { name: 'admin', role: 'admin' };

export function requireRole({ name, role }: Actor, needed: Role): void {
  if (ROLES.indexOf(role) < ROLES.indexOf(needed))
    throw new Refusal('forbidden', 'Forbidden', `This needs the ${needed} role, and the token "${name}" has ${role}.`);
}
