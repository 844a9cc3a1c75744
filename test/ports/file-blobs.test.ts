import { FileBlobs } from '../../lib/ports/local/file-blobs.js';
import { folderWith } from '../support/files.js';
import { blobsContract } from './blobs-contract.js';

blobsContract(() => new FileBlobs(folderWith()));
