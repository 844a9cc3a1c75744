import { JobError } from '../../model/errors.js';
import { formatBytes } from '../../model/limits.js';
import { suggest } from '../../model/suggest.js';
import { AZKABAN_LIMITS } from '../limits.js';
import { evaluateArithmetic } from './arithmetic.js';

/** Part of a resolved value. `given` names the run-time value that it is: such text is never expanded or split. */
export interface Piece {
  text: string;
  given?: string | undefined;
}

const REFERENCE = /\$\{([A-Za-z0-9_.]+)\}/;

/** No syntax can hide in one, and arithmetic may want it. */
const NUMBER = /^-?\d+(\.\d+)?$/;

export function badProperty(message: string): JobError {
  return Object.assign(new JobError('BadProperty', message, { permanent: true }), { stack: undefined });
}

export function textOf(pieces: readonly Piece[]): string {
  return pieces.map(({ text }) => text).join('');
}

/** The properties that one job sees. Add the layers lowest first; a value is resolved only when it is asked for. */
export class JobProperties {
  private readonly values = new Map<string, Piece>();
  private readonly expanded = new Map<string, Piece[]>();

  /** A layer from the project's files, whose values may refer to others. */
  addWritten(layer: Record<string, string> = {}): this {
    for (const [name, text] of Object.entries(layer)) this.values.set(name, { text });
    return this;
  }

  /** A layer of parameters, outputs or facts about the run. */
  addGiven(layer: Iterable<[string, string]>): this {
    for (const [name, text] of layer) this.values.set(name, { text, given: name });
    return this;
  }

  /** Sets a value after others have been resolved. */
  replace(name: string, text: string): void {
    this.addGiven([[name, text]]).expanded.clear();
  }

  get names(): string[] {
    return [...this.values.keys()];
  }

  raw(name: string): Piece | undefined {
    return this.values.get(name);
  }

  pieces(name: string): Piece[] | undefined {
    if (!this.values.has(name)) return undefined;
    return this.expand(name, []).map((piece) => (piece.given ? piece : { text: evaluateArithmetic(piece.text) }));
  }

  get(name: string): string | undefined {
    const pieces = this.pieces(name);
    return pieces && textOf(pieces);
  }

  /** For a property that the job may never use: one that does not resolve stays as typed. */
  getOrTyped(name: string): string | undefined {
    try {
      return this.get(name);
    } catch (error) {
      if (!(error instanceof JobError)) throw error;
      return this.raw(name)?.text;
    }
  }

  private expand(name: string, path: readonly string[]): Piece[] {
    const known = this.expanded.get(name);
    if (known) return known;
    const value = this.values.get(name);
    if (!value) {
      const hint = /^[A-Z_0-9]+$/.test(name)
        ? `For an environment variable, write $${name} in a shell's script.`
        : suggest(name, this.names);
      throw badProperty(`Property "${path.at(-1)}" refers to \${${name}}, which is not set. ${hint}`);
    }
    if (value.given !== undefined) return [NUMBER.test(value.text) ? { text: value.text } : value];
    if (path.includes(name)) throw badProperty(`Properties refer to each other: ${[...path, name].join(' > ')}.`);
    if (path.length >= AZKABAN_LIMITS.referenceDepth)
      throw badProperty(`Property "${path[0]}" has references more than ${AZKABAN_LIMITS.referenceDepth} deep.`);

    const pieces: Piece[] = [];
    let length = 0;
    value.text.split(REFERENCE).forEach((part, at) => {
      for (const piece of at % 2 === 0 ? [{ text: part }] : this.expand(part, [...path, name])) {
        length += piece.text.length;
        if (length > AZKABAN_LIMITS.valueLength)
          throw badProperty(`Property "${name}" expands to more than ${formatBytes(AZKABAN_LIMITS.valueLength)}.`);
        const last = pieces.at(-1);
        if (last && !last.given && !piece.given) last.text += piece.text;
        else if (piece.text) pieces.push({ ...piece });
      }
    });
    this.expanded.set(name, pieces);
    return pieces;
  }
}
