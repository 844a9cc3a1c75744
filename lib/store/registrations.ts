import { notFound, type Problem } from '../model/errors.js';
import type { ProjectRecord } from '../model/records.js';
import type { Item, Key, Store, Write } from '../ports/store.js';
import { dueKey } from './keys.js';

/** A project on its way to becoming the current version. It is in the `due` index until it is deleted. */
export interface RegistrationRecord {
  kind: 'registration';
  id: string;
  project: string;
  by: string;
  /** The SHA-256 of the zip. */
  bundle: string;
  /** The SHA-256 of the manifest, which is kept as a blob. */
  manifest: string;
  flows: number;
  /** The first flows of the manifest, whose machines are made. Emptied at the end. */
  deployed: ProjectRecord['flows'];
  /** Rounds in a row that failed and got nowhere. */
  faults: number;
  /** Until then it is being worked on, is resting after a fault, or has ended and is kept to be read. */
  dueAt: number;
  /** The process that is working on it. */
  holder?: string | undefined;
  ended?: { version: number } | { code: string; message: string; problems?: Problem[] | undefined } | undefined;
}

export function registrationKey(project: string, id: string): Key {
  return { pk: `#registrations/${project}`, sk: id };
}

/** Names the only registration that may still change the project, so that a slow one never undoes a later one. */
export function latestKey(project: string): Key {
  return registrationKey(project, 'latest');
}

export function registrationFolder({ id }: Pick<RegistrationRecord, 'id'>): string {
  return `#transfers/registrations/${id}`;
}

export function putRegistration(data: RegistrationRecord, expect: number): Write {
  const indexes = { due: dueKey(data.dueAt, data.kind, data.id) };
  return { put: registrationKey(data.project, data.id), data, indexes, expect };
}

export async function getRegistration(store: Store, project: string, id: string): Promise<Item<RegistrationRecord>> {
  const item = /^[0-9a-z]{17}$/.test(id) && (await store.get<RegistrationRecord>(registrationKey(project, id)));
  if (!item) throw notFound(`Project "${project}" has no such registration. One is kept for a day after it ends.`);
  return item;
}
