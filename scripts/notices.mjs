import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice|copying)/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return { title: `${name} ${version} (${license})`, text: texts.join('\n\n') };
}

/** The licences of the libraries in these esbuild results. Libraries with the same text share one copy of it. */
export function noticesOf(results) {
  const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((input) => PACKAGE_FOLDER.exec(input)?.[0] ?? []));
  const titlesByText = new Map();
  for (const { title, text } of [...folders].sort().map(noticeOf))
    titlesByText.set(text, [...(titlesByText.get(text) ?? []), title]);
  const sections = [...titlesByText].map(
    ([text, titles]) =>
      `${titles.join('\n')}\n\n${text || 'These packages name their licence and ship no text of it.'}`,
  );
  return `${['Millrace includes code of these libraries.', ...sections].join(`\n\n${'='.repeat(80)}\n\n`)}\n`;
}
