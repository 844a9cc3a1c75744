import { GetObjectCommand, HeadObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { JobError, messageOf } from '../../model/errors.js';
import { fileError } from './address.js';
import { type ByteSource, missingFile } from './bytes.js';

/** An object is read range by range, because S3 drops a connection that a slow step leaves idle. */
const RANGE_BYTES = 8 * 1024 * 1024;

let client: S3Client | undefined;

export function s3(): S3Client {
  // S3 refuses a part that has a checksum if its upload was begun without one.
  client ??= new S3Client({ followRegionRedirects: true, requestChecksumCalculation: 'WHEN_REQUIRED' });
  return client;
}

export interface ObjectRef {
  Bucket: string;
  Key: string;
}

/** The key is taken as typed, as the AWS CLI takes it. */
export function objectAt(location: string): ObjectRef {
  const [, Bucket, Key] = /^s3:\/\/([^/]+)\/(.*[^/])$/s.exec(location) ?? [];
  if (!Bucket || !Key) throw fileError('BadAddress', `${location} names no object; write it as s3://bucket/key.`);
  return { Bucket, Key };
}

export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
}

/** The SDK's errors do not say which object they are about. */
export function s3Error(location: string, error: unknown): JobError {
  if (error instanceof JobError) return error;
  const why = statusOf(error) === 403 ? "access is denied; check the grants of the job's role" : messageOf(error);
  return new JobError('S3Error', `${location}: ${why}`);
}

export async function openObject(location: string): Promise<ByteSource> {
  const object = objectAt(location);
  const refuse = (error: unknown): never => {
    if (statusOf(error) === 404) throw missingFile(location);
    if (statusOf(error) === 412)
      throw new JobError('InputChanged', `${location} was replaced while it was being read.`);
    throw s3Error(location, error);
  };
  const { ETag, ContentLength: size = 0 } = await s3().send(new HeadObjectCommand(object)).catch(refuse);
  return {
    version: ETag,
    async *read(from) {
      for (let at = from; at < size; at += RANGE_BYTES) {
        const Range = `bytes=${at}-${Math.min(at + RANGE_BYTES, size) - 1}`;
        yield await s3()
          .send(new GetObjectCommand({ ...object, Range, IfMatch: ETag }))
          .then(({ Body }) => Body?.transformToByteArray() ?? new Uint8Array())
          .catch(refuse);
      }
    },
  };
}
