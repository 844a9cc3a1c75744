import { TRIGGERS, type Trigger } from './status.js';

/* Azkaban's conditions. It pastes outputs into the text and runs that as JavaScript; here they are only ever values. */

type Value = string | number | boolean;
type Expression =
  { value: Value } | OutputReference | { not: Expression } | { operator: string; left: Expression; right: Expression };

export interface OutputReference {
  job: string;
  key: string;
}

export interface Condition {
  /** A gate of its own. In the expression it reads as true. */
  macro: Trigger | undefined;
  references: OutputReference[];
  expression: Expression;
}

export class ConditionError extends Error {}

const MOST_TOKENS = 1000;
const TOKEN = /\$\{[^:{}]+:[^:{}]+\}|'[^']*'|"[^"]*"|[=!<>]=|&&|\|\||[\w.]+|\S/gu;
const LOOSEST_FIRST = [['||'], ['&&'], ['==', '!='], ['<', '<=', '>', '>=']];
const OPERANDS = `\${job:key}, a whole number, quoted text or one of ${TRIGGERS.join(', ')}`;

const macroOf = (token = ''): Trigger | undefined => TRIGGERS.find((name) => name === token.toLowerCase());

export function parseCondition(text: string): Condition {
  const tokens: string[] = text.match(TOKEN) ?? [];
  if (tokens.length > MOST_TOKENS) throw new ConditionError(`it has more than ${MOST_TOKENS} parts`);
  const references: OutputReference[] = [];
  let macro: Trigger | undefined;
  let at = 0;
  const unexpected = (wanted: string, token: string | undefined): ConditionError =>
    new ConditionError(`expected ${wanted}, but ${token === undefined ? 'it ends' : `found ${token}`}`);

  function operand(negated: boolean): Expression {
    const token = tokens[at++];
    if (token === '!') return { not: operand(true) };
    if (token === '(') {
      const inner = binary(0, negated);
      if (tokens[at] !== ')') throw unexpected('an operator or )', tokens[at]);
      at++;
      return inner;
    }
    if (token === undefined) throw unexpected(OPERANDS, token);
    if (/^\d+$/.test(token)) return { value: Number(token) };
    if (/^['"]./s.test(token)) return { value: token.slice(1, -1) };
    if (token.startsWith('${')) {
      const [job = '', key = ''] = token.slice(2, -1).split(':');
      const reference = { job: job.trim().normalize('NFC'), key: key.trim() };
      references.push(reference);
      return reference;
    }
    if (!macroOf(token)) throw unexpected(OPERANDS, token);
    if (macro) throw new ConditionError(`it has both ${macro} and ${token}, and may have only one of them`);
    if (negated) throw new ConditionError(`${token} cannot be negated`);
    macro = macroOf(token);
    return { value: true };
  }

  function binary(level: number, negated: boolean): Expression {
    const operators = LOOSEST_FIRST[level];
    if (!operators) return operand(negated);
    let left = binary(level + 1, negated);
    while (operators.includes(tokens[at] as string))
      left = { operator: tokens[at++] as string, left, right: binary(level + 1, negated) };
    return left;
  }

  const expression = binary(0, false);
  if (at < tokens.length) throw unexpected('one of == != < <= > >= && ||', tokens[at]);
  return { macro, references, expression };
}

/** As in JavaScript: two texts compare as text, and any other pair as numbers. */
function compare(operator: string, left: Value, right: Value): boolean {
  const [a, b] = typeof left === 'string' && typeof right === 'string' ? [left, right] : [Number(left), Number(right)];
  return { '==': a === b, '!=': a !== b, '<': a < b, '<=': a <= b, '>': a > b, '>=': a >= b }[operator] as boolean;
}

export function conditionHolds(
  { expression }: Condition,
  outputOf: (reference: OutputReference) => string | undefined,
): boolean {
  function evaluate(part: Expression): Value {
    if ('value' in part) return part.value;
    if ('job' in part) return outputOf(part) ?? 'null';
    if ('not' in part) return !evaluate(part.not);
    const left = evaluate(part.left);
    if (part.operator === '&&') return left && evaluate(part.right);
    if (part.operator === '||') return left || evaluate(part.right);
    return compare(part.operator, left, evaluate(part.right));
  }
  // Azkaban casts the result to a boolean, and takes the failure of that cast as false.
  return evaluate(expression) === true;
}
