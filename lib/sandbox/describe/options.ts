import { DURATION_HINT, parseDuration } from '../../model/duration.js';
import { suggest } from '../../model/suggest.js';

/** Reads one options object, which nothing may have type-checked. Values that are plain data are checked with the spec. */
export class OptionReader {
  private readonly known = new Set<string>();
  private readonly options: Record<string, unknown>;

  constructor(
    options: unknown,
    readonly report: (message: string) => void,
  ) {
    if (typeof options !== 'object' || options === null)
      report(`its options must be an object, not ${typeof options}.`);
    this.options = { ...(options as object) };
  }

  value<T>(name: string): T | undefined {
    this.known.add(name);
    const value = this.options[name];
    if (typeof value !== 'function') return value as T | undefined;
    this.report(`${name} cannot be a function.`);
    return undefined;
  }

  /** An option that the caller checks itself. */
  raw(name: string): unknown {
    this.known.add(name);
    return this.options[name];
  }

  duration(name: string): number | undefined {
    const value = this.value(name);
    const ms = parseDuration(value);
    if (value !== undefined && ms === undefined) this.report(`${name} is ${JSON.stringify(value)}; ${DURATION_HINT}.`);
    return ms;
  }

  /** Whether the function is given. */
  hasFunction(name: string, need: 'required' | 'optional'): boolean {
    const value = this.raw(name);
    if (typeof value !== 'function' && (value !== undefined || need === 'required'))
      this.report(`${name} must be a function.`);
    return typeof value === 'function';
  }

  /** Call it last: a misspelt option must not pass in silence. */
  refuseOthers(): void {
    for (const name of Object.keys(this.options)) {
      if (!this.known.has(name)) this.report(`there is no option "${name}". ${suggest(name, [...this.known])}`);
    }
  }
}
