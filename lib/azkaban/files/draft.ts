import type { Problem } from '../../model/errors.js';
import type { Source } from '../../model/spec.js';

/* What both file formats are read into, before embedded flows are flattened. */

/** A value, and where it was written. */
export interface Setting {
  text: string;
  source: Source;
}

export type Settings = ReadonlyMap<string, Setting>;

export interface NodeDraft {
  name: string;
  type: Setting;
  source: Source;
  own: Settings;
  after: Setting[];
  condition?: Setting | undefined;
  /** Flow 1.0: the folder of the job's file, and what the `.properties` files give it. */
  folder?: string | undefined;
  shared?: Settings | undefined;
  embeds?: Pick<FlowDraft, 'name' | 'nodes'> | undefined;
}

export interface FlowDraft {
  name: string;
  source: Source;
  nodes: NodeDraft[];
  /** Flow 2.0: the top-level `config`. */
  config?: Settings | undefined;
  /** Where the flow's own settings, such as its mail lists, are looked up. */
  settings: Settings;
  cron?: Setting | undefined;
}

/** Collects problems, each once: a job can be in many flows. */
export class Findings {
  private readonly found = new Map<string, Problem>();
  hasErrors = false;

  error(source: Source | undefined, message: string): undefined {
    this.hasErrors = true;
    this.add({ severity: 'error', ...source, message });
  }

  warn(source: Source | undefined, message: string): undefined {
    this.add({ severity: 'warning', ...source, message });
  }

  /** For what may hold of thousands of jobs. It is reported at the first. */
  warnOnce(source: Source, message: string): void {
    this.add({ severity: 'warning', ...source, message }, message);
  }

  add(problem: Problem, key = `${problem.file}:${problem.line}:${problem.message}`): void {
    if (!this.found.has(key)) this.found.set(key, problem);
  }

  get problems(): Problem[] {
    return [...this.found.values()].sort(
      (a, b) => (a.file ?? '').localeCompare(b.file ?? '', 'en') || (a.line ?? 0) - (b.line ?? 0),
    );
  }
}

export function cleanName(text: string): string {
  return text.trim().normalize('NFC');
}

export function plain(settings: Settings): Record<string, string> {
  return Object.fromEntries([...settings].map(([name, { text }]) => [name, text]));
}

export const NOT_UTF8 = 'This is not UTF-8 text. Save the file as UTF-8.';
export const UNDECODED = /[\ufffd\0]/;
