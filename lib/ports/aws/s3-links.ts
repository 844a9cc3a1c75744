import { GetObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type { BlobLinks } from '../blobs.js';

const VALID_SECONDS = 15 * 60;

export async function presignedLinks(Bucket: string): Promise<BlobLinks> {
  // By default the SDK would sign the checksum of an empty body into the address.
  const client = new S3Client({ requestChecksumCalculation: 'WHEN_REQUIRED' });
  const upload = (Key: string, ContentLength: number): Promise<string> =>
    getSignedUrl(client, new PutObjectCommand({ Bucket, Key, ContentLength }), { expiresIn: VALID_SECONDS });
  return {
    origin: new URL(await upload('any', 1)).origin,
    upload,
    download(Key, { type, disposition }) {
      const request = { Bucket, Key, ResponseContentType: type, ResponseContentDisposition: disposition };
      return getSignedUrl(client, new GetObjectCommand(request), { expiresIn: VALID_SECONDS });
    },
  };
}
