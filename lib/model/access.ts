import { Refusal } from './errors.js';

/** Each role may do all that the ones before it may. */
export const ROLES = ['viewer', 'operator', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** Who is asking. The name goes into the records of what they do. */
export interface Actor {
  name: string;
  role: Role;
}

/** The holder of the token that a server is given at its start, which is not in the store. */
export const FIRST_ADMIN: Actor = { name: 'admin', role: 'admin' };

export function requireRole({ name, role }: Actor, needed: Role): void {
  if (ROLES.indexOf(role) < ROLES.indexOf(needed))
    throw new Refusal('forbidden', 'Forbidden', `This needs the ${needed} role, and the token "${name}" has ${role}.`);
}
