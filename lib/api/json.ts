import { invalid } from '../model/errors.js';
import { API_LIMITS } from './limits.js';

const UTF8 = new TextDecoder('utf-8', { fatal: true });

function checkValues(value: unknown, depth: number): void {
  if (typeof value === 'number' && Number.isInteger(value) && !Number.isSafeInteger(value))
    throw invalid(`A number near ${value} is too large to keep all of its digits. Send it as text.`);
  if (typeof value !== 'object' || value === null) return;
  if (depth > API_LIMITS.requestDepth) throw invalid(`The JSON nests deeper than ${API_LIMITS.requestDepth} levels.`);
  for (const part of Object.values(value)) checkValues(part, depth + 1);
}

/** Reads JSON from a client. `what` names it in a refusal. */
export function parseJson(content: Uint8Array | string, what: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(typeof content === 'string' ? content : UTF8.decode(content));
  } catch (error) {
    // The parser's own message quotes the text, which may hold a secret.
    const where = /at position \d+/.exec((error as Error).message)?.[0];
    throw invalid(
      `${what} is not valid ${error instanceof SyntaxError ? 'JSON' : 'UTF-8'}${where ? ` ${where}` : ''}.`,
    );
  }
  checkValues(value, 1);
  return value;
}
