import type { Json } from '../../model/json.js';
import { fileError, nameOf, schemeOf } from './address.js';

/** A file that grows, and that can be cut back to a position that it gave. */
export interface Sink {
  append(bytes: Buffer): Promise<void>;
  /** Makes all that was appended durable. */
  sync(): Promise<Json>;
  /** Completes the file, after a `sync`. It is safe to repeat. */
  finish(): Promise<void>;
  close(): Promise<void>;
}

export function outputChanged(location: string, how: string): Error {
  return fileError(
    'OutputChanged',
    `${location} ${how}, so this step cannot go on. Restart with --from to begin again.`,
  );
}

/** Opens a new file, or goes on from `position` and drops whatever was written after it. */
export async function openSink(location: string, position: Json | undefined): Promise<Sink> {
  const scheme = schemeOf(location);
  if (scheme === 'http') throw fileError('BadAddress', `${nameOf(location)} cannot be written; use a path or s3://.`);
  if (scheme === 's3') return (await import('./s3-sink.js')).openS3Sink(location, position);
  return (await import('./file-sink.js')).openFileSink(location, position);
}
