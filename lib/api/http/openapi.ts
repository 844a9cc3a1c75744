import * as z from 'zod';
import manifest from '../../../package.json' with { type: 'json' };
import { download } from '../download.js';
import { API_LIMITS } from '../limits.js';
import type { Operation } from '../operation.js';
import { API_ROOT, pathFields, problemView, takesBody } from '../protocol.js';

type Schema = z.core.JSONSchema.BaseSchema;

const IDEMPOTENCY_KEY = {
  name: 'Idempotency-Key',
  in: 'header',
  description: 'A request that is sent again with the same key is not carried out again',
  schema: { type: 'string', minLength: 1, maxLength: API_LIMITS.idempotencyKeyLength },
};

const UPLOAD_CONTENT = {
  operationId: 'putUpload',
  summary: 'Send the content of an upload whose address is on this server',
  tags: ['uploads'],
  parameters: [{ name: 'upload', in: 'path', required: true, schema: { type: 'string' } }],
  requestBody: { required: true, content: { 'application/octet-stream': {} } },
  responses: { 204: { description: 'It is stored' }, default: { $ref: '#/components/responses/Problem' } },
};

/** Zod puts a recursive part under `$defs`, which in an OpenAPI document must move to `components`. */
function toSchema(type: z.ZodType, io: 'input' | 'output', owner: string, components: Record<string, unknown>): Schema {
  const text = JSON.stringify(z.toJSONSchema(type, { io, unrepresentable: 'any' }));
  const {
    $schema: _,
    $defs = {},
    ...schema
  } = JSON.parse(text.replaceAll('#/$defs/', `#/components/schemas/${owner}`));
  for (const [name, part] of Object.entries($defs)) components[owner + name] = part;
  return schema;
}

function describeOperation(name: string, operation: Operation, components: Record<string, unknown>): object {
  const { summary, method, path, role, input, output } = operation;
  const { properties = {}, required = [], ...rest } = toSchema(input, 'input', `${name}Input`, components);
  const inPath = pathFields(path);
  const others = Object.keys(properties).filter((field) => !inPath.includes(field));
  const parameter = (field: string, place: string): object => {
    const schema = properties[field] as Schema;
    return {
      name: field,
      in: place,
      required: required.includes(field),
      description: schema.description,
      ...(schema.type === 'object' ? { content: { 'application/json': { schema } } } : { schema }),
    };
  };
  const body = {
    ...rest,
    properties: Object.fromEntries(others.map((field) => [field, properties[field]])),
    required: required.filter((field) => others.includes(field)),
  };
  const content =
    output === download
      ? { '*/*': {} }
      : { 'application/json': { schema: toSchema(output, 'output', `${name}Output`, components) } };
  return {
    operationId: name,
    summary,
    description: `Needs the ${role} role.`,
    tags: [path.split('/')[1]],
    parameters: [
      ...inPath.map((field) => parameter(field, 'path')),
      ...(takesBody(method) ? [] : others.map((field) => parameter(field, 'query'))),
      ...(method === 'get' ? [] : [IDEMPOTENCY_KEY]),
    ],
    requestBody:
      takesBody(method) && others.length > 0
        ? { required: body.required.length > 0, content: { 'application/json': { schema: body } } }
        : undefined,
    responses: { 200: { description: summary, content }, default: { $ref: '#/components/responses/Problem' } },
  };
}

export function openApiDocument(operations: Record<string, Operation>): object {
  const schemas: Record<string, unknown> = {};
  const paths: Record<string, object> = { [`${API_ROOT}/uploads/{upload}`]: { put: UPLOAD_CONTENT } };
  for (const [name, operation] of Object.entries(operations)) {
    const path = API_ROOT + operation.path;
    paths[path] = { ...paths[path], [operation.method]: describeOperation(name, operation, schemas) };
  }
  const schema = toSchema(problemView, 'output', 'Problem', schemas);
  return {
    openapi: '3.1.0',
    info: { title: 'Millrace', version: manifest.version, description: manifest.description },
    security: [{ token: [] }],
    paths,
    components: {
      schemas,
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      responses: {
        Problem: { description: 'Why it was not done', content: { 'application/problem+json': { schema } } },
      },
    },
  };
}
