import { basename } from 'node:path';
import { badProperty, type Piece, textOf } from './properties.js';

const SHELL = /^(a|ba|da|k|mk|z|c|tc|fi)?sh$/;
const OPTION_WITH_VALUE = /^([-+][A-Za-z]*[oO]|--rcfile|--init-file)$/;
const SHELL_SYNTAX = /[^\w .,:/@%+=\u{a0}-\u{10ffff}-]/u;

/** Azkaban's rule: cut at spaces outside quotes, and drop the quotes. A given value is never cut and holds no quotes. */
export function splitWords(line: readonly Piece[]): Piece[][] {
  const words: Piece[][] = [[]];
  let quote: string | undefined;
  for (const piece of line) {
    if (piece.given) {
      words.at(-1)?.push(piece);
      continue;
    }
    for (const text of piece.text.split(/([ '"])/)) {
      if (text === quote) quote = undefined;
      else if (!quote && (text === '"' || text === "'")) quote = text;
      else if (!quote && text === ' ') words.push([]);
      else words.at(-1)?.push({ text });
    }
  }
  return words.filter((word) => textOf(word) !== '');
}

/** Which arguments a shell will read as a script, even behind another program such as `env` or `sudo`. */
function scriptsIn(argv: readonly string[]): Set<number> {
  const scripts = new Set<number>();
  argv.forEach((word, shell) => {
    if (!SHELL.test(basename(word))) return;
    let inline = false;
    let at = shell + 1;
    for (; /^[-+]/.test(argv[at] ?? ''); at++) {
      // A script that starts with a given value could pass for an option.
      if (inline) scripts.add(at);
      inline ||= /^-[A-Za-z]*c/.test(argv[at] as string);
      if (OPTION_WITH_VALUE.test(argv[at] as string)) at++;
    }
    if (inline) scripts.add(at);
  });
  return scripts;
}

function scriptOf(word: readonly Piece[]): string {
  let script = '';
  for (const { text, given } of word) {
    const [syntax] = (given && SHELL_SYNTAX.exec(text)) || [];
    if (syntax !== undefined)
      throw badProperty(
        `The value of "${given}" holds ${JSON.stringify(syntax)}, which the shell would read as part of its script. ` +
          `Pass it through the environment: set env.VALUE=\${${given}}, and write "$VALUE" in the script.`,
      );
    const needsEscapes =
      given && text.includes(' ') && !/['"]/.test(script.replace(/\\.|'[^']*'|"(\\.|[^"\\])*"/gs, ''));
    script += needsEscapes ? text.replaceAll(' ', '\\ ') : text;
  }
  return script;
}

/** The arguments of a command, in which no given value can act as shell syntax. */
export function argumentsOf(words: readonly Piece[][]): string[] {
  const argv = words.map(textOf);
  const scripts = scriptsIn(argv);
  return words.map((word, at) => (scripts.has(at) ? scriptOf(word) : (argv[at] as string)));
}
