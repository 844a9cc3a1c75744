import type { Schema } from './options.js';
import { Fault } from './text-cursor.js';

/** `describe` says which column a field came from, and what its cell held. */
export function validate(
  schema: Schema,
  value: unknown,
  describe?: (field: string) => { column: string; cell: string } | undefined,
): unknown {
  const { data, error } = schema.safeParse(value);
  const issue = error?.issues[0];
  if (!issue) return data;
  const field = issue.path.map(String).join('.');
  const source = describe?.(field);
  if (source) throw new Fault('BadCell', `${quoted(source.cell)}: ${issue.message}`, { column: source.column });
  throw new Fault('BadRow', field ? `${field}: ${issue.message}` : issue.message);
}

export function quoted(cell: string): string {
  return JSON.stringify(cell.length > 60 ? `${cell.slice(0, 60)}...` : cell);
}
