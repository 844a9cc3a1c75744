import type * as z from 'zod';
import { type Problem, refuseOnErrors } from '../model/errors.js';
import { suggest } from '../model/suggest.js';

const MOST_PROBLEMS = 100;
const LONGEST_QUOTE = 100;

function problemOf(path: PropertyKey[], message: string): Problem {
  const field = path.join('.') || undefined;
  return { severity: 'error', field, message: field ? `${field}: ${message}` : message };
}

function problemsOf(issue: z.core.$ZodIssue, fields: string[]): Problem[] {
  const { code, path, message, input } = issue;
  if (code === 'unrecognized_keys' && path.length === 0) {
    const names = issue.keys.slice(0, MOST_PROBLEMS).map((key) => key.slice(0, LONGEST_QUOTE));
    return names.map((name) => problemOf([name], `There is no such field. ${suggest(name, fields)}`));
  }
  if (code === 'invalid_value' && typeof input === 'string') {
    const typed = input.slice(0, LONGEST_QUOTE);
    return [problemOf(path, `It cannot be "${typed}". ${suggest(typed, issue.values.map(String))}`)];
  }
  if (code === 'invalid_type' && Number.isNaN(input)) return [problemOf(path, 'It must be a number')];
  return [problemOf(path, code === 'invalid_type' && input === undefined ? 'It is required' : message)];
}

/** Refuses with every problem at once, each beside its field. */
export function checkInput<Input extends z.ZodObject>(schema: Input, input: unknown): z.output<Input> {
  const { data, error } = schema.safeParse(input, { reportInput: true });
  const issues = error?.issues.slice(0, MOST_PROBLEMS) ?? [];
  refuseOnErrors(
    'InvalidInput',
    issues.flatMap((issue) => problemsOf(issue, Object.keys(schema.shape))),
  );
  return data as z.output<Input>;
}
