import {
  DeleteObjectCommand,
  DeleteObjectsCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
} from '@aws-sdk/client-s3';
import type { BlobLinks, Blobs } from '../blobs.js';
import { isNamed } from './errors.js';

export class S3Blobs implements Blobs {
  /** One PUT costs as much as writing 8 KiB to DynamoDB. */
  static readonly WORTH_FROM_BYTES = 8 * 1024;
  readonly worthFromBytes = S3Blobs.WORTH_FROM_BYTES;

  constructor(
    private readonly client: S3Client,
    private readonly bucket: string,
    readonly links?: BlobLinks | undefined,
  ) {}

  async put(key: string, content: Uint8Array | string): Promise<void> {
    const Body = typeof content === 'string' ? Buffer.from(content) : content;
    await this.client.send(new PutObjectCommand({ Bucket: this.bucket, Key: key, Body }));
  }

  async get(key: string): Promise<Buffer | undefined> {
    try {
      const { Body } = await this.client.send(new GetObjectCommand({ Bucket: this.bucket, Key: key }));
      const bytes = (await Body?.transformToByteArray()) ?? new Uint8Array();
      return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    } catch (error) {
      if (isNamed(error, 'NoSuchKey') || (isNamed(error, 'AccessDenied') && !(await this.has(key)))) return undefined;
      throw error;
    }
  }

  /** It lists, since S3 may answer "denied" for a missing key to a role that can list only its own prefix. */
  async has(key: string): Promise<boolean> {
    const { Contents } = await this.client.send(
      new ListObjectsV2Command({ Bucket: this.bucket, Prefix: key, MaxKeys: 1 }),
    );
    return Contents?.[0]?.Key === key;
  }

  async delete(key: string): Promise<void> {
    await this.client.send(new DeleteObjectCommand({ Bucket: this.bucket, Key: key }));
  }

  async deleteFolder(folder: string): Promise<void> {
    const { client, bucket: Bucket } = this;
    for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix: `${folder}/` })) {
      if (Contents.length === 0) continue;
      const Objects = Contents.map(({ Key }) => ({ Key }));
      const { Errors = [] } = await client.send(new DeleteObjectsCommand({ Bucket, Delete: { Objects, Quiet: true } }));
      if (Errors[0]) throw new Error(`S3 could not delete ${Errors[0].Key}: ${Errors[0].Message}`);
    }
  }
}
