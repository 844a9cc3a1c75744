import { STATUS_CODES } from 'node:http';
import { Refusal, type RefusalKind } from '../model/errors.js';
import { type ProblemView, STATUS_OF_REFUSAL } from './protocol.js';

export function problem(status: number, code: string, detail: string): ProblemView {
  return { title: STATUS_CODES[status] ?? code, status, code, detail };
}

export function problemOf({ kind, code, message, details }: Refusal): ProblemView {
  return { ...problem(STATUS_OF_REFUSAL[kind], code, message), ...details };
}

/** The cause stays in the log: it may name tables, paths or accounts. */
export const INTERNAL_ERROR = problem(500, 'InternalError', "Millrace failed. The server's log has the cause.");

export function refusalOf({ status, code, detail, problems, run }: ProblemView): Refusal {
  const kinds = Object.keys(STATUS_OF_REFUSAL) as RefusalKind[];
  const kind = kinds.find((candidate) => STATUS_OF_REFUSAL[candidate] === status) ?? 'invalid';
  return new Refusal(kind, code, detail, { ...(problems && { problems }), ...(run && { run }) });
}
