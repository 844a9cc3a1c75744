import { randomUUID } from 'node:crypto';
import { crc32 } from 'node:zlib';
import {
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectsCommand,
  GetObjectCommand,
  HeadObjectCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  paginateListParts,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import type { Json } from '../../model/json.js';
import { formatBytes } from '../../model/limits.js';
import { fileError } from './address.js';
import { FILE_LIMITS } from './limits.js';
import { type ObjectRef, objectAt, s3, s3Error, statusOf } from './s3.js';
import { outputChanged, type Sink } from './sink.js';

/*
 * The object is one multipart upload, and appears whole when the step ends. Bytes that do not yet fill a part wait in
 * small objects beside it, each of which names the one before. None is ever overwritten, so a late worker harms none.
 */

type Position = {
  /** Names this writing of the object. */
  token: string;
  upload: string;
  parts: number;
  /** A checksum of the parts' ETags, which shows if a late worker has replaced one. */
  etags: number;
  /** The last of the waiting objects. */
  tail: string | null;
};

const { s3PartBytes: PART_BYTES, s3Parts: MOST_PARTS } = FILE_LIMITS;

/** Bounds the requests that a resume makes. */
const LONGEST_CHAIN = 64;

class S3Sink implements Sink {
  /** What follows the last part. The first `stored` pieces are in the waiting objects. */
  private pieces: Uint8Array[] = [];
  private stored = 0;
  private held = 0;
  private chain = 0;
  private isComplete = false;

  constructor(
    private readonly location: string,
    private readonly object: ObjectRef,
    private readonly at: Position,
  ) {}

  async resume(): Promise<void> {
    const head = await s3()
      .send(new HeadObjectCommand(this.object))
      .catch((error) => (statusOf(error) === 404 ? undefined : Promise.reject(error)));
    this.isComplete = head?.Metadata?.millrace === this.at.token;
    for (let name = this.isComplete ? null : this.at.tail; name; this.chain++) {
      const { Body, Metadata } = await s3().send(new GetObjectCommand(this.waiting(name)));
      const piece = (await Body?.transformToByteArray()) as Uint8Array;
      this.stored = this.pieces.unshift(piece);
      this.held += piece.length;
      name = Metadata?.previous ?? null;
    }
  }

  async append(bytes: Buffer): Promise<void> {
    this.pieces.push(bytes);
    this.held += bytes.length;
    while (this.held > PART_BYTES) {
      const all = Buffer.concat(this.pieces);
      // The last part is kept for what is left at the end.
      if (this.at.parts + 1 >= MOST_PARTS)
        throw fileError('TooLarge', `${this.location} would pass ${formatBytes(PART_BYTES * MOST_PARTS)}.`);
      this.at.etags = crc32(await this.upload(all.subarray(0, PART_BYTES)), this.at.etags);
      this.at.parts++;
      this.pieces = [all.subarray(PART_BYTES)];
      this.held -= PART_BYTES;
      this.forgetWaiting();
    }
  }

  async sync(): Promise<Json> {
    if (this.stored < this.pieces.length) {
      if (this.chain >= LONGEST_CHAIN) this.forgetWaiting();
      const name = randomUUID();
      const Body = Buffer.concat(this.pieces.slice(this.stored));
      const Metadata: Record<string, string> = this.at.tail ? { previous: this.at.tail } : {};
      await s3().send(new PutObjectCommand({ ...this.waiting(name), Body, Metadata }));
      this.at.tail = name;
      this.stored = this.pieces.length;
      this.chain++;
    }
    return { ...this.at };
  }

  async finish(): Promise<void> {
    if (!this.isComplete) await this.complete();
    const { Bucket, Key: Prefix } = this.waiting('');
    for await (const { Contents = [] } of paginateListObjectsV2({ client: s3() }, { Bucket, Prefix })) {
      const Objects = Contents.map(({ Key }) => ({ Key }));
      if (Objects.length === 0) continue;
      const { Errors = [] } = await s3().send(new DeleteObjectsCommand({ Bucket, Delete: { Objects, Quiet: true } }));
      if (Errors[0]) console.warn(`s3://${Bucket}/${Prefix} could not be cleared away: ${Errors[0].Message}`);
    }
  }

  async close(): Promise<void> {}

  private async complete(): Promise<void> {
    const upload = { ...this.object, UploadId: this.at.upload };
    const Parts: { PartNumber: number; ETag: string }[] = [];
    for await (const page of paginateListParts({ client: s3() }, { ...upload })) {
      for (const { PartNumber = 0, ETag = '' } of page.Parts ?? [])
        if (PartNumber <= this.at.parts) Parts.push({ PartNumber, ETag });
      // The last page names a next marker too.
      if (!page.IsTruncated) break;
    }
    if (Parts.reduce((crc, { ETag }) => crc32(ETag, crc), 0) !== this.at.etags)
      throw outputChanged(this.location, 'no longer holds what was written to it');
    Parts.push({ PartNumber: this.at.parts + 1, ETag: await this.upload(Buffer.concat(this.pieces)) });
    await s3().send(new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts } }));
    this.isComplete = true;
  }

  private async upload(Body: Uint8Array): Promise<string> {
    const part = { ...this.object, UploadId: this.at.upload, PartNumber: this.at.parts + 1, Body };
    return (await s3().send(new UploadPartCommand(part))).ETag as string;
  }

  private forgetWaiting(): void {
    this.at.tail = null;
    this.stored = 0;
    this.chain = 0;
  }

  /** Athena, Spark and their kin pass over a name that starts with a dot. */
  private waiting(name: string): ObjectRef {
    const { Bucket, Key } = this.object;
    return { Bucket, Key: `${Key.slice(0, Key.lastIndexOf('/') + 1)}.millrace/${this.at.token}/${name}` };
  }
}

export async function openS3Sink(location: string, position: Json | undefined): Promise<Sink> {
  const object = objectAt(location);
  const explain = (error: Error): never => {
    if (error.name !== 'NoSuchUpload' && error.name !== 'NoSuchKey') throw s3Error(location, error);
    throw outputChanged(location, 'has lost its unfinished upload, perhaps to a lifecycle rule');
  };
  const begin = async (): Promise<Position> => {
    const token = randomUUID();
    const { UploadId } = await s3().send(
      new CreateMultipartUploadCommand({ ...object, Metadata: { millrace: token } }),
    );
    return { token, upload: UploadId as string, parts: 0, etags: 0, tail: null };
  };
  const sink = new S3Sink(location, object, position ? { ...(position as Position) } : await begin().catch(explain));
  if (position) await sink.resume().catch(explain);
  return {
    append: (bytes) => sink.append(bytes).catch(explain),
    sync: () => sink.sync().catch(explain),
    finish: () => sink.finish().catch(explain),
    close: () => sink.close(),
  };
}
