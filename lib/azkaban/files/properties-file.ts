import { Properties, type PropertyNode } from 'properties-file/parser';
import { cleanName, type Findings, NOT_UTF8, type Setting, UNDECODED } from './draft.js';

/** Names, types, numbers and command lines, at whose end a blank can mean nothing. */
const TRIMMED_KEY =
  /^(type|dependencies|condition|flow\.name|command(\.\d+)?|working\.dir|java\.class|classpath|(jvm|main)\.args|Xm[sx]|millrace\..*|\w+\.emails)$/;
const TRIMMED_VALUE = /^(-?\d[\d.]*|true|false)?$/i;

function parse(file: string, text: string, findings: Findings): PropertyNode[] {
  const lines = text.split(/\r\n|\r|\n/);
  const mended = lines.map((line, at) =>
    line.replace(/\\(u[0-9a-fA-F]{4}|.)/g, (pair) => {
      if (pair !== '\\u') return pair;
      if (!/^\s*[#!]/.test(line))
        findings.error(
          { file, line: at + 1 },
          '\\u must be followed by four hex digits. For a backslash itself, write \\\\.',
        );
      return 'u';
    }),
  );
  return new Properties(mended.join('\n')).getProperties();
}

/** Reads a `.job` or `.properties` file. */
export function readProperties(file: string, text: string, findings: Findings): Map<string, Setting> {
  const settings = new Map<string, Setting>();
  for (const { key, value, escapedValue, startingLineNumber, endingLineNumber } of parse(file, text, findings)) {
    const source = { file, line: startingLineNumber };
    const name = cleanName(key);
    // A comment may be in any encoding, as it could be for Azkaban.
    if (UNDECODED.test(key + escapedValue)) findings.error(source, NOT_UTF8);
    const trimmed = TRIMMED_KEY.test(name) || TRIMMED_VALUE.test(value.trim());
    const endsInEscapedBlank = /(?<!\\)(\\\\)*\\[ \t]+$/.test(escapedValue);
    if (endsInEscapedBlank && TRIMMED_KEY.test(name))
      findings.error(
        { file, line: endingLineNumber },
        `A blank follows the backslash, so "${name}" does not go on in the next line. Remove the blank.`,
      );
    else if (!trimmed && !endsInEscapedBlank && /[ \t]$/.test(escapedValue))
      findings.warn(
        { file, line: endingLineNumber },
        `The value of "${name}" ends in a blank, which stays in it. Remove the blank, or put a backslash before it.`,
      );
    settings.set(name, { text: trimmed && !endsInEscapedBlank ? value.trim() : value, source });
  }
  return settings;
}
