import type { Source } from '../../model/spec.js';
import type { ProjectCode } from './project.js';

/** What an entry may use, wherever the sandbox runs it. */
export interface EntryScope<Host = unknown> {
  project: ProjectCode;
  /** The runtime's side of the call. */
  host: Host;
  /** Made on first use, as most jobs never ask for it. */
  signal(): AbortSignal;
  write(text: string): void;
  /** The first line of users' code in an error's stack. */
  locate(error: Error): Source | undefined;
}
