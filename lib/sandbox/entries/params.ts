import { isDeepStrictEqual } from 'node:util';
import { JobError, type Problem } from '../../model/errors.js';
import { identifyingParams, instanceKey } from '../../model/identity.js';
import type { Json, JsonObject } from '../../model/json.js';
import type { CheckedParams } from '../../model/params.js';
import { suggest } from '../../model/suggest.js';
import type { FlowDeclaration } from '../../sdk/flow.js';
import { placeJobs } from './project.js';
import type { EntryScope } from './scope.js';

type Parsed =
  { success: true; data: unknown } | { success: false; error: { issues: { path: PropertyKey[]; message: string }[] } };

interface Schema {
  safeParse(input: unknown): Parsed;
}

interface ObjectSchema extends Schema {
  shape: Record<string, Schema>;
  def?: { catchall?: { def: { type: string } } };
}

function schemaOf(flow: FlowDeclaration): ObjectSchema | undefined {
  return flow.options.params as ObjectSchema | undefined;
}

/** What else a parameter's text can stand for. A command line and a form can give nothing but text. */
function readings(text: string): unknown[] {
  if (/^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/.test(text)) {
    // Date would turn 30 February into 2 March.
    const day = new Date(text.slice(0, 10));
    return day.toJSON()?.startsWith(text.slice(0, 10)) ? [new Date(text)] : [];
  }
  if (/^-?\d+$/.test(text)) return Number.isSafeInteger(Number(text)) ? [Number(text), BigInt(text)] : [BigInt(text)];
  try {
    return [JSON.parse(text)];
  } catch {
    return [];
  }
}

function typed(field: Schema | undefined, value: unknown): unknown {
  if (typeof value !== 'string' || !field) return value;
  const asText = field.safeParse(value);
  // z.coerce.boolean() reads any text as true, which for "false" is never what was meant.
  if (asText.success) return asText.data === true && value === 'false' ? false : value;
  const others = readings(value);
  const wrongType = (parsed: Parsed): boolean =>
    !parsed.success && (parsed.error.issues[0] as { code?: string }).code === 'invalid_type';
  const fits = others.findIndex((other) => field.safeParse(other).success);
  // When nothing fits, the reading of the right type gives the message that helps.
  return fits >= 0
    ? others[fits]
    : ((wrongType(asText) ? others.find((other) => !wrongType(field.safeParse(other))) : undefined) ?? value);
}

function parse(schema: ObjectSchema, params: JsonObject): Parsed {
  const fieldOf = (name: string): Schema | undefined =>
    Object.hasOwn(schema.shape, name) ? schema.shape[name] : undefined;
  return schema.safeParse(
    Object.fromEntries(Object.entries(params).map(([name, value]) => [name, typed(fieldOf(name), value)])),
  );
}

function problemsOf(parsed: Parsed, params: JsonObject): Problem[] {
  if (parsed.success) return [];
  return parsed.error.issues.map(({ path, message }) => {
    const field = path.join('.');
    if (path.length === 0) return { severity: 'error', message: `Parameters: ${message}` };
    const given = params[String(path[0])];
    const fault = given === undefined ? 'is required' : `cannot be ${JSON.stringify(given).slice(0, 100)}: ${message}`;
    return { severity: 'error', field, message: `Parameter "${field}" ${fault}` };
  });
}

/** `ctx.params` for the jobs that `flow` declares. */
export function paramsFor(flow: FlowDeclaration, params: JsonObject): unknown {
  const schema = schemaOf(flow);
  if (!schema) return params;
  const parsed = parse(schema, params);
  if (parsed.success) return parsed.data;
  throw new JobError(
    'BadParameters',
    problemsOf(parsed, params)
      .map(({ message }) => message)
      .join('; '),
    { permanent: true },
  );
}

function unknownParams(schemas: ObjectSchema[], params: JsonObject): Problem[] {
  if (schemas.some(({ def }) => def?.catchall && def.catchall.def.type !== 'never')) return [];
  const known = [...new Set(schemas.flatMap(({ shape }) => Object.keys(shape)))];
  return Object.keys(params)
    .filter((name) => !known.includes(name))
    .map((field) => ({
      severity: 'error',
      field,
      message: `There is no parameter "${field}". ${suggest(field, known)}`,
    }));
}

/** Fixes defaults at launch, so that one worked out from the clock is the same for every job and every restart. */
function withDefaults(schema: ObjectSchema, params: JsonObject, values: Record<string, unknown>): JsonObject {
  const defaults = Object.entries(schema.shape).flatMap(([name, field]) => {
    const value = values[name];
    if (params[name] !== undefined || value === undefined) return [];
    const stored: Json = JSON.parse(
      JSON.stringify(value, (_, part) => (typeof part === 'bigint' ? String(part) : part)),
    );
    const again = field.safeParse(typed(field, stored));
    return again.success && isDeepStrictEqual(again.data, value) ? [[name, stored]] : [];
  });
  return { ...params, ...Object.fromEntries(defaults) };
}

/** Checks a launch's parameters against the schemas of the flow and of those that it embeds. */
export async function params(
  { project }: EntryScope,
  input: { flow: string; params: JsonObject },
): Promise<CheckedParams> {
  const flow = project.flow(input.flow);
  const schemas = [...new Set([flow, ...[...placeJobs(flow)].map((job) => job.flow)])].flatMap(
    (each) => schemaOf(each) ?? [],
  );
  const problems = schemaOf(flow) ? unknownParams(schemas, input.params) : [];
  let filled = input.params;
  for (const schema of schemas) {
    const parsed = parse(schema, filled);
    problems.push(...problemsOf(parsed, filled));
    if (parsed.success) filled = withDefaults(schema, filled, parsed.data as Record<string, unknown>);
  }
  if (problems.length > 0) return { problems };
  const { identity } = flow.options;
  return {
    params: filled,
    instance: identity && instanceKey(identifyingParams(identity, paramsFor(flow, filled) as Record<string, unknown>)),
  };
}
