import type { Context } from 'hono';
import { invalid } from '../../model/errors.js';
import { readBody } from '../http/input.js';
import { API_LIMITS } from '../limits.js';
import { readForm } from './multipart.js';

/** A request's parameters, from its query and its form in any mix. */
export class Params {
  private readonly values = new Map<string, string>();
  file: File | undefined;

  constructor(entries: Iterable<[string, string | File]>) {
    for (const [name, value] of entries) {
      if (typeof value !== 'string') this.file = name === 'file' ? value : this.file;
      else if (!this.values.has(name)) this.values.set(name, value);
    }
  }

  get entries(): [string, string][] {
    return [...this.values];
  }

  /** As it was sent, with any blanks. */
  raw(name: string): string | undefined {
    return this.values.get(name);
  }

  optional(name: string): string | undefined {
    return this.values.get(name)?.trim().normalize('NFC') || undefined;
  }

  text(name: string): string {
    const text = this.optional(name);
    if (text === undefined) throw invalid(`Missing required parameter '${name}'.`);
    return text;
  }

  number(name: string, least = 0): number {
    const text = this.text(name);
    if (/^-?\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
    throw invalid(`Parameter '${name}' is '${text}', but must be a whole number of at least ${least}.`);
  }

  flag(name: string): boolean | undefined {
    const text = this.optional(name);
    return text === undefined ? undefined : readFlag(text, `Parameter '${name}'`);
  }

  /** The meaning of a parameter that must be one of a few words. */
  choice<T>(name: string, meanings: Record<string, T>): T | undefined {
    const text = this.optional(name);
    if (text === undefined || Object.hasOwn(meanings, text)) return text === undefined ? undefined : meanings[text];
    throw invalid(`Parameter '${name}' is '${text}'. Choose from: ${Object.keys(meanings).join(', ')}.`);
  }

  /** The parameters that are written `name[key]`, by key. */
  group(name: string): [string, string][] {
    return this.entries
      .filter(([key]) => key.startsWith(`${name}[`) && key.endsWith(']'))
      .map(([key, value]) => [key.slice(name.length + 1, -1), value]);
  }
}

export function readFlag(text: string, subject: string): boolean {
  if (/^(true|on|false|off)$/i.test(text)) return /^(true|on)$/i.test(text);
  throw invalid(`${subject} is '${text}', but must be true or false.`);
}

export const isMultipart = (c: Context): boolean => /^multipart\//i.test(c.req.header('content-type') ?? '');

/** `admit` throws unless the parameters before a large file allow its upload. */
export async function readParams(
  c: Context,
  uploadBytes: number,
  admit: (params: Params) => Promise<void>,
): Promise<Params> {
  const query = [...new URL(c.req.url).searchParams];
  const withQuery = (form: Iterable<[string, string | File]>): Params => new Params([...query, ...form]);
  if (c.req.method !== 'POST') return withQuery([]);
  const { requestBytes } = API_LIMITS;
  if (isMultipart(c))
    return withQuery(await readForm(c, uploadBytes + requestBytes, (start) => admit(withQuery(start))));
  return withQuery(new URLSearchParams(new TextDecoder().decode(await readBody(c, requestBytes))));
}
