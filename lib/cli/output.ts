import colors from 'picocolors';

/** Users' text may hold control characters, which a terminal would obey. Line breaks and tabs stay. */
export function plain(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/** Text as one word of a command that the user may paste. */
export function shellWord(text: string): string {
  return /^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** Notes go to stderr, so that stdout holds the result alone. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

export function printError(message: string): void {
  note(`${colors.red('error:')} ${plain(message)}`);
}

/** Prints `value` as JSON or as `render` shows it. */
export function printResult<T>({ json }: { json?: boolean }, value: T, render: (value: T) => string): void {
  if (json) printJson(value);
  else print(render(value));
}
