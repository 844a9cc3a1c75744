import * as z from 'zod';
import { refuseOnErrors } from '../model/errors.js';
import type { Services } from '../runtime/services.js';

export const ROLES = ['viewer', 'operator', 'admin'] as const;
export type Role = (typeof ROLES)[number];

/** Who is asking. The name goes into the records of what they do. */
export interface Actor {
  name: string;
  role: Role;
}

/** One thing that a user can ask for. The HTTP API, the CLI and the console all go through these. */
export interface Operation<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> {
  summary: string;
  method: 'get' | 'post' | 'put' | 'delete';
  /** Below `/api/v1`. Fields of the input that it does not name go in the query of a GET or DELETE, else in the body. */
  path: string;
  /** The least role that may call it. */
  role: Role;
  input: Input;
  output: Output;
  handle(services: Services, input: z.output<Input>, actor: Actor): Promise<z.output<Output>>;
}

export function operation<Input extends z.ZodObject, Output extends z.ZodType>(
  definition: Operation<Input, Output>,
): Operation<Input, Output> {
  return definition;
}

/** Checks the input and carries the operation out. The caller has checked the actor's role. */
export function perform<Input extends z.ZodObject, Output extends z.ZodType>(
  services: Services,
  { input: schema, handle }: Operation<Input, Output>,
  input: unknown,
  actor: Actor,
): Promise<z.output<Output>> {
  const parsed = schema.safeParse(input);
  const problems = (parsed.error?.issues ?? []).map(({ path, message }) => {
    const field = path.join('.') || undefined;
    return { severity: 'error' as const, field, message: field ? `${field}: ${message}` : message };
  });
  refuseOnErrors('InvalidInput', problems);
  return handle(services, parsed.data as z.output<Input>, actor);
}

/* Fields that may arrive as text in a query. */

export const wholeNumber = z.coerce.number<number | string>().int().min(0);
export const flag = z.union([z.boolean(), z.stringbool()]);

export function paging(usual: number, most: number) {
  return { limit: wholeNumber.min(1).max(most).default(usual), cursor: z.string().max(8000).optional() };
}

/** Only a null cursor means the end: a page may be short, or even empty. */
export function pageOf<Item extends z.ZodType>(item: Item) {
  return z.object({ items: z.array(item), cursor: z.string().nullable() });
}
