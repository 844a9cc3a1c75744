import type { Message } from '../ports/messenger.js';
import type { Write } from '../ports/store.js';
import { dueKey } from './keys.js';

export const NOTICE_STATUSES = ['pending', 'sent', 'failed'] as const;

/** One message to one recipient, so that a bad address neither holds up nor repeats the others' copies. */
export interface Notice {
  kind: 'notice';
  project: string;
  to: string;
  message: Message;
  /** The page of the console to link to. Only the sender knows where the console is. */
  path: string;
  status: (typeof NOTICE_STATUSES)[number];
  attempts: number;
  createdAt: number;
  /** The next try while it is pending, and after that when the record goes. */
  dueAt: number;
  sentAt?: number | undefined;
  error?: string | undefined;
}

export function noticesOf(project: string): string {
  return `${project}/notices`;
}

export function putNotice(notice: Notice, expect: number): Write {
  const { project, message, dueAt } = notice;
  return {
    put: { pk: noticesOf(project), sk: message.id },
    data: notice,
    indexes: { due: dueKey(dueAt, 'notice', `${project}/${message.id}`) },
    expect,
  };
}
