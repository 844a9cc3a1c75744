import { isUtf8 } from 'node:buffer';
import { crc32, inflateRawSync } from 'node:zlib';
import yauzl, { type Entry } from 'yauzl';
import { messageOf } from '../../model/errors.js';
import { formatBytes, LIMITS } from '../../model/limits.js';
import type { Files } from '../../sandbox/bundles.js';
import { FileList, refuseFile, Unreadable } from './file-list.js';

const FILE_TYPE = 0o170000;
const LINK = 0o120000;
const [STORED, DEFLATED] = [0, 8];

/** macOS writes UTF-8 without saying so, and some Windows tools write backslashes. */
function nameOf({ fileNameRaw, generalPurposeBitFlag, extraFields }: Entry): string {
  const name = isUtf8(fileNameRaw)
    ? fileNameRaw.toString()
    : yauzl.getFileNameLowLevel(generalPurposeBitFlag, fileNameRaw, extraFields, false);
  return name.replaceAll('\\', '/');
}

function contentOf(zip: Buffer, entry: Entry, name: string): Uint8Array {
  const { relativeOffsetOfLocalHeader: header, compressionMethod, compressedSize, uncompressedSize } = entry;
  if (entry.isEncrypted()) refuseFile(name, 'It is encrypted. Zip the project without a password.');
  if (compressionMethod !== STORED && compressionMethod !== DEFLATED)
    refuseFile(name, `It is compressed with method ${compressionMethod}. Zip the project with plain Deflate.`);
  // One call a file: a stream for each would take ten times as long over thousands of small ones.
  const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
  const packed = zip.subarray(start, start + compressedSize);
  const room = Math.max(uncompressedSize, 64);
  const content =
    compressionMethod === STORED ? packed : inflateRawSync(packed, { maxOutputLength: room, chunkSize: room + 1 });
  if (content.length !== uncompressedSize || crc32(content) !== entry.crc32)
    refuseFile(name, 'It is damaged: its checksum is wrong.');
  return content;
}

export function checkZipSize(bytes: number): void {
  if (bytes > LIMITS.bundleBytes)
    refuseFile(undefined, `The zip is ${formatBytes(bytes)}; the limit is ${formatBytes(LIMITS.bundleBytes)}.`);
}

/** Every entry is judged before any is unpacked, so a zip past a limit costs next to nothing. */
export async function readZip(bytes: Uint8Array): Promise<Files> {
  checkZipSize(bytes.length);
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const list = new FileList();
  try {
    const zip = await yauzl.fromBufferPromise(buffer, { decodeStrings: false });
    list.expect(zip.entryCount);
    for await (const entry of zip.eachEntry()) {
      const name = nameOf(entry);
      if (((entry.externalFileAttributes >>> 16) & FILE_TYPE) === LINK)
        refuseFile(name, 'It is a link. Put the file itself in the zip.');
      if (name.endsWith('/')) list.addFolder(name);
      else list.addFile(name, entry.uncompressedSize, () => contentOf(buffer, entry, name));
    }
    return list.read();
  } catch (error) {
    if (error instanceof Unreadable) throw error;
    return refuseFile(undefined, `This is not a zip file, or it is damaged (${messageOf(error).replace(/\.$/, '')}).`);
  }
}
