import type { Source } from '../../model/spec.js';
import type { ProjectCode } from './project.js';

/** Takes output and uncaught errors that belong to a part of the call. False leaves them to the call as a whole. */
export interface Diversion {
  write(text: string): boolean;
  uncaught(error: unknown): boolean;
}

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
  /** Set where the call has a thread and a bundle of its own. */
  thread?: {
    folder: string;
    /** A stack with its places in users' files. */
    rewrite(stack: string): string;
    divert(diversion: Diversion): void;
  };
}
