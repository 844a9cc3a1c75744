import { readFile, stat } from 'node:fs/promises';
import { JobError } from '../../model/errors.js';
import { formatBytes, LIMITS } from '../../model/limits.js';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;

function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === 'object' && value && !Array.isArray(value) ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

/** What a job wrote to JOB_OUTPUT_PROP_FILE, as JSON whose values are all text. */
export async function readOutput(file: string, log: (text: string) => void): Promise<string | undefined> {
  const { size = 0 } = (await stat(file).catch(() => undefined)) ?? {};
  if (size > LIMITS.outputBytes) {
    const message = `The output is ${formatBytes(size)}; the limit is ${formatBytes(LIMITS.outputBytes)}.`;
    throw new JobError('TooLarge', message, { permanent: true });
  }
  const text = size === 0 ? '' : new TextDecoder().decode(await readFile(file));
  if (text.trim() === '') return undefined;
  const values = parseObject(text);
  if (!values || Object.values(values).includes(null)) {
    log('The job has no output: JOB_OUTPUT_PROP_FILE must hold one JSON object with no null value.\n');
    return undefined;
  }
  // A number keeps its digits, which a long id would lose as a double.
  const spelled = JSON.parse(text.replace(STRING_OR_NUMBER, (token, number) => (number ? `"${number}"` : token)));
  const entries = Object.entries(values).map(([name, value]) => [
    name,
    typeof value === 'object' ? JSON.stringify(value) : String(spelled[name]),
  ]);
  return JSON.stringify(Object.fromEntries(entries));
}
