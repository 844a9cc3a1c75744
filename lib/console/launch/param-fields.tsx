import { Plus, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ApiError, Input, Output } from '../api/call.js';
import { errorAt, Field, SelectField, TextField } from '../ui/form.js';
import { inline } from '../ui/format.js';

export type Flow = Output<'showFlow'>;
export type Params = NonNullable<Input<'launchRun'>['params']>;

/** The part of JSON Schema that a form can use. The server checks the rest, and reads text as the type it needs. */
interface Schema {
  type?: string;
  format?: string;
  enum?: unknown[];
  default?: unknown;
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: unknown;
}

const EXAMPLES: Record<string, string> = {
  date: 'YYYY-MM-DD',
  'date-time': 'YYYY-MM-DDThh:mm:ssZ',
  integer: 'A whole number',
  number: 'A number',
  array: 'JSON, such as ["a", "b"]',
  object: 'JSON, such as {"a": 1}',
};

/** The parameters that have a field of their own. */
export function declaredParams({ params, identity }: Flow): Record<string, Schema> {
  return (params as Schema | null)?.properties ?? Object.fromEntries((identity ?? []).map((name) => [name, {}]));
}

interface ParamProps {
  name: string;
  schema: Schema;
  note: string | undefined;
  value: string;
  error: string | undefined;
  onChange(text: string): void;
}

function ParamField({ name, schema, value, onChange, ...about }: ParamProps): ReactNode {
  const field = { ...about, label: name, hint: schema.description };
  const usual = schema.default === undefined ? undefined : `Default: ${inline(schema.default)}`;
  const values = (schema.enum ?? (schema.type === 'boolean' ? [true, false] : undefined))?.map(inline);
  if (values) {
    const options = [...new Set(['', ...values, value])].map((one): [string, string] => [
      one,
      one || (usual ?? 'Not set'),
    ]);
    return <SelectField {...field} value={value} options={options} onChange={onChange} />;
  }
  const placeholder = usual ?? EXAMPLES[schema.format ?? schema.type ?? ''];
  if (schema.type !== 'array' && schema.type !== 'object' && !value.includes('\n'))
    return <TextField {...field} value={value} placeholder={placeholder} onChange={onChange} />;
  return (
    <Field {...field}>
      {(control) => (
        <textarea
          {...control}
          className="mono"
          rows={2}
          value={value}
          placeholder={placeholder}
          onChange={(event) => onChange(event.target.value)}
        />
      )}
    </Field>
  );
}

/** Adds a field for a parameter that the flow does not declare. */
function NewParam({ onAdd }: { onAdd(name: string): void }): ReactNode {
  const [name, setName] = useState('');
  const add = (): void => {
    if (name.trim() !== '') onAdd(name.trim());
    setName('');
  };
  return (
    <div className="row">
      <input
        aria-label="Name of another parameter"
        placeholder="Parameter name"
        value={name}
        onChange={(event) => setName(event.target.value)}
        onBlur={add}
        onKeyDown={(event) => {
          if (event.key !== 'Enter') return;
          event.preventDefault();
          add();
        }}
      />
      <button type="button" className="button" onClick={add}>
        <Plus />
        Add
      </button>
    </div>
  );
}

interface ParamFieldsProps {
  flow: Flow;
  value: Params;
  error: ApiError | null;
  onChange(value: Params): void;
}

export function ParamFields({ flow, value, error, onChange }: ParamFieldsProps): ReactNode {
  const schema = (flow.params ?? {}) as Schema;
  const declared = declaredParams(flow);
  const given = new Map(Object.entries(value));
  const set = (name: string, text: string | undefined): void =>
    onChange(
      text === undefined ? Object.fromEntries([...given].filter(([key]) => key !== name)) : { ...value, [name]: text },
    );
  const field = (name: string) => ({
    name,
    value: inline(given.get(name) ?? ''),
    error: errorAt(error, name, `params.${name}`),
  });
  const noteOn = (name: string): string | undefined =>
    flow.identity?.includes(name)
      ? 'identifies the instance'
      : schema.required?.includes(name)
        ? 'required'
        : undefined;
  const others = [...given.keys()].filter((name) => !Object.hasOwn(declared, name));
  return (
    <div className="stack">
      {Object.entries(declared).map(([name, own]) => (
        <ParamField
          key={name}
          {...field(name)}
          schema={own}
          note={noteOn(name)}
          onChange={(text) => set(name, text || undefined)}
        />
      ))}
      {others.map((name) => (
        <div key={name} className="removable">
          <ParamField {...field(name)} schema={{}} note={undefined} onChange={(text) => set(name, text)} />
          <button
            type="button"
            className="button quiet icon"
            aria-label={`Remove ${name}`}
            onClick={() => set(name, undefined)}
          >
            <X />
          </button>
        </div>
      ))}
      {(!schema.properties || Boolean(schema.additionalProperties)) && (
        <NewParam onAdd={(name) => given.has(name) || set(name, '')} />
      )}
    </div>
  );
}
