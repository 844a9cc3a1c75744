import { CircleAlert, Search } from 'lucide-react';
import { type ReactNode, useEffect, useId, useRef, useState } from 'react';
import type { ApiError } from '../api/call.js';
import { Refused } from './states.js';

interface Control {
  id: string;
  'aria-invalid': boolean;
  'aria-describedby': string;
}

interface FieldProps {
  label: string;
  note?: string | undefined;
  hint?: ReactNode;
  error?: string | undefined;
  children(control: Control): ReactNode;
}

export function Field({ label, note, hint, error, children }: FieldProps): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <div>
        <label htmlFor={id}>{label}</label> {note && <span className="muted">{note}</span>}
      </div>
      {children({ id, 'aria-invalid': error !== undefined, 'aria-describedby': `${id}-about` })}
      <div id={`${id}-about`}>
        {error && (
          <p className="field-error" role="alert">
            <CircleAlert /> {error}
          </p>
        )}
        {hint && <p className="muted">{hint}</p>}
      </div>
    </div>
  );
}

interface TextFieldProps extends Omit<FieldProps, 'children'> {
  value: string;
  type?: string;
  placeholder?: string | undefined;
  suggestions?: readonly string[];
  mono?: boolean;
  onChange(value: string): void;
}

export function TextField({
  value,
  type,
  placeholder,
  suggestions,
  mono,
  onChange,
  ...field
}: TextFieldProps): ReactNode {
  return (
    <Field {...field}>
      {(control) => (
        <>
          <input
            {...{ ...control, type, value, placeholder }}
            className={mono ? 'mono' : undefined}
            list={suggestions && `${control.id}-list`}
            autoComplete="off"
            spellCheck={false}
            onChange={(event) => onChange(event.target.value)}
          />
          {suggestions && (
            <datalist id={`${control.id}-list`}>
              {suggestions.map((suggestion) => (
                <option key={suggestion} value={suggestion} />
              ))}
            </datalist>
          )}
        </>
      )}
    </Field>
  );
}

interface SelectFieldProps<Value extends string> extends Omit<FieldProps, 'children'> {
  value: Value;
  options: [NoInfer<Value>, string][];
  onChange(value: NoInfer<Value>): void;
}

export function SelectField<Value extends string>({
  value,
  options,
  onChange,
  ...field
}: SelectFieldProps<Value>): ReactNode {
  return (
    <Field {...field}>
      {(control) => (
        <select {...control} value={value} onChange={(event) => onChange(event.target.value as Value)}>
          {options.map(([key, text]) => (
            <option key={key} value={key}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export type Choice<Value> = [Value, title: ReactNode, about: string];

interface ChoicesProps<Value extends string> {
  label: string;
  value: Value | undefined;
  choices: Choice<NoInfer<Value>>[];
  onChange(value: NoInfer<Value>): void;
}

/** One of a few choices, each with its consequence spelt out. */
export function Choices<Value extends string>({ label, value, choices, onChange }: ChoicesProps<Value>): ReactNode {
  const name = useId();
  return (
    <fieldset className="choices">
      <legend>{label}</legend>
      {choices.map(([key, title, about]) => (
        <label key={key}>
          <input type="radio" name={name} checked={key === value} onChange={() => onChange(key)} />
          <span>
            <strong>{title}</strong>
            <span className="muted">{about}</span>
          </span>
        </label>
      ))}
    </fieldset>
  );
}

interface CheckboxProps {
  checked: boolean;
  onChange(checked: boolean): void;
  children: ReactNode;
}

export function Checkbox({ checked, onChange, children }: CheckboxProps): ReactNode {
  return (
    <label className="checkbox">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.target.checked)} />
      {children}
    </label>
  );
}

interface SearchBoxProps {
  label: string;
  value: string;
  onChange(value: string): void;
}

/** Reports what is typed once the typing pauses. */
export function SearchBox({ label, value, onChange }: SearchBoxProps): ReactNode {
  const [typed, setTyped] = useState<string>();
  const timer = useRef<number>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);
  const type = (text: string): void => {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = window.setTimeout(() => {
      onChange(text);
      setTyped(undefined);
    }, 150);
  };
  return (
    <span className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={typed ?? value}
        onChange={(event) => type(event.target.value)}
      />
    </span>
  );
}

const concerns = (field: string | undefined, name: string): boolean =>
  field === name || !!field?.startsWith(`${name}.`);

/** What a refusal says about any of the named fields. */
export function errorAt(error: ApiError | null, ...names: string[]): string | undefined {
  const found = error?.problems.filter(({ field }) => names.some((name) => concerns(field, name)));
  return found?.map(({ message }) => message).join(' ') || undefined;
}

/** A refusal, unless all of it is shown beside the form's fields. Then it moves the focus to the first of those. */
export function FormError({ error, fields }: { error: ApiError | null; fields: string[] }): ReactNode {
  useEffect(() => {
    if (error)
      [...document.querySelectorAll<HTMLElement>('[aria-invalid=true]')].find((one) => one.checkVisibility())?.focus();
  }, [error]);
  const placed = error?.problems.map(({ field }) => fields.some((name) => concerns(field, name))) ?? [];
  return placed.length > 0 && placed.every(Boolean) ? null : <Refused error={error} />;
}
