import { JobError } from '../../model/errors.js';

/* `$(1+2)`. Whole numbers stay whole and exact, as in Azkaban. Anything but arithmetic is left for a shell to read. */

type Operand = bigint | number;

const LONGEST = 200;
const DEEPEST = 10;
const START = new RegExp(`\\$(?=(\\([\\d\\s.+*/%()-]{1,${LONGEST}}))`, 'g');

class NotArithmetic extends Error {}

function literal(token = ''): Operand {
  if (/^\d+\.\d+$/.test(token)) return Number(token);
  if (!/^\d+$/.test(token)) throw new NotArithmetic();
  return BigInt(/^0[0-7]+$/.test(token) ? `0o${token}` : token);
}

function apply(operator: string, left: Operand, right: Operand): Operand {
  if ('/%'.includes(operator) && Number(right) === 0) return Number.NaN;
  // The operators are the same for both types, which TypeScript has no way to say.
  const [a, b] = (typeof left === typeof right ? [left, right] : [Number(left), Number(right)]) as [number, number];
  if (operator === '+') return a + b;
  if (operator === '-') return a - b;
  if (operator === '*') return a * b;
  return operator === '/' ? a / b : a % b;
}

/** Reads the bracket that `text` starts with. */
function readBracket(text: string): { value: Operand; length: number } {
  const tokens = [...text.matchAll(/[\d.]+|\S/g)];
  let at = 0;
  function operand(): Operand {
    const token = tokens[at++]?.[0];
    if (token === '-') return -operand();
    if (token !== '(') return literal(token);
    const value = chain('+-', () => chain('*/%', operand));
    if (tokens[at++]?.[0] !== ')') throw new NotArithmetic();
    return value;
  }
  function chain(operators: string, next: () => Operand): Operand {
    let value = next();
    while (operators.includes(tokens[at]?.[0] ?? 'end')) value = apply(tokens[at++]?.[0] as string, value, next());
    return value;
  }
  const value = operand();
  return { value, length: (tokens[at - 1]?.index as number) + 1 };
}

function evaluateInnermost(text: string): string {
  let result = '';
  let done = 0;
  for (const { index, 1: rest = '' } of text.matchAll(START)) {
    try {
      const { value, length } = readBracket(rest);
      if (Number.isNaN(value)) throw new JobError('BadProperty', `$${rest.slice(0, length)} divides by zero.`);
      result += text.slice(done, index) + (Number.isInteger(value) ? (value as number).toFixed(1) : value);
      done = index + 1 + length;
    } catch (error) {
      if (!(error instanceof NotArithmetic)) throw error;
    }
  }
  return result + text.slice(done);
}

export function evaluateArithmetic(text: string, depth = 0): string {
  const result = evaluateInnermost(text);
  return result === text || depth === DEEPEST ? result : evaluateArithmetic(result, depth + 1);
}
