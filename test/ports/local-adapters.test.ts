import { describe, onTestFinished, vi } from 'vitest';
import { FileBlobs } from '../../lib/ports/local/file-blobs.js';
import { LocalMachines } from '../../lib/ports/local/machines.js';
import { EnvironmentSecrets } from '../../lib/ports/local/secrets.js';
import { openEngine } from '../support/engine.js';
import { folderWith } from '../support/files.js';
import { blobsContract } from './blobs-contract.js';
import { machinesContract } from './machines-contract.js';
import { secretsContract } from './secrets-contract.js';

describe('files', () => blobsContract(() => new FileBlobs(folderWith())));

describe('the interpreter', () => {
  machinesContract((runner) => {
    const machines = new LocalMachines(openEngine().services, runner);
    onTestFinished(() => machines.close());
    return machines;
  });
});

describe('the environment', () => {
  secretsContract((_project, name, value) => {
    vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    return new EnvironmentSecrets(openEngine().services.store);
  });
});
