import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { JobError } from '../../model/errors.js';

/** A path, a `file:` URL or an `s3://bucket/key` address. Readers also take `https:`. */
export type Address = string | URL;

export type Scheme = 'file' | 's3' | 'http';

/** Another try would meet the same file. */
export function fileError(code: string, message: string): JobError {
  return new JobError(code, message, { permanent: true });
}

/** One spelling for each place: an absolute path, or a URL as text. */
export function locate(address: Address): string {
  if (address instanceof URL && address.protocol === 's3:') return decodeURIComponent(address.href);
  const text = address instanceof URL ? address.href : address;
  if (typeof text !== 'string' || text === '')
    throw fileError('BadAddress', `A file's address must be a path or a URL, not ${JSON.stringify(text)}.`);
  if (text.startsWith('file:')) return fileURLToPath(text);
  if (schemeOf(text) !== 'file') return text;
  if (/^[a-z][a-z\d+]+:\/\//i.test(text))
    throw fileError('BadAddress', `${nameOf(text)} is not a path, nor a file:, s3:// or https:// address.`);
  return resolve(text);
}

export function schemeOf(location: string): Scheme {
  if (location.startsWith('s3://')) return 's3';
  return /^https?:\/\//.test(location) ? 'http' : 'file';
}

/** A location as messages show it. A URL's password and query may be secrets. */
export function nameOf(location: string): string {
  return schemeOf(location) === 'http' ? location.replace(/\/\/[^/]*@/, '//').replace(/\?.*/s, '') : location;
}
