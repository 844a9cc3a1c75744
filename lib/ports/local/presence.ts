import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import type { Presence } from '../index.js';

const LOCK = 'PRAGMA busy_timeout = 0; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE';

/**
 * Each process holds the lock of a file of its own. The system drops the lock however the process ends, so a death
 * is seen at once, even across containers and when a process id is used again.
 */
export class LockPresence implements Presence {
  readonly id = `${process.pid}-${randomBytes(4).toString('hex')}`;
  private readonly lock: Database.Database;

  constructor(private readonly folder: string) {
    mkdirSync(folder, { recursive: true });
    this.lock = new Database(join(folder, this.id));
    this.lock.exec(LOCK);
  }

  isDead(id: string): boolean {
    if (id === this.id) return false;
    const file = join(this.folder, id);
    if (!existsSync(file)) return true;
    const probe = new Database(file);
    try {
      probe.exec(LOCK);
    } catch (error) {
      if ((error as { code?: string }).code === 'SQLITE_BUSY') return false;
      throw error;
    } finally {
      probe.close();
    }
    rmSync(file, { force: true });
    return true;
  }

  close(): void {
    this.lock.close();
    rmSync(join(this.folder, this.id), { force: true });
  }
}
