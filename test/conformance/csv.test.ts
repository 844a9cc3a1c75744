import { readdirSync, readFileSync } from 'node:fs';
import Papa from 'papaparse';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { readCsv } from '../../lib/sdk/index.js';
import { all, attempts, fileWith } from '../chunks/support.js';
import { sharedData } from './shared.js';

test.each(readdirSync(sharedData('csv-spectrum/csvs')))('csv-spectrum: %s', async (name) => {
  const expected = JSON.parse(readFileSync(sharedData(`csv-spectrum/json/${name.replace(/csv$/, 'json')}`), 'utf8'));
  expect(await all(readCsv(sharedData(`csv-spectrum/csvs/${name}`)))).toEqual(expected);
});

const csv = (rows, config = {}) => Papa.unparse(rows, { newline: '\r\n', ...config });
const amountsIn = (locale) => (rows) =>
  rows.map((row) =>
    row.map((cell) =>
      /^\d+\.\d\d$/.test(cell) ? Number(cell).toLocaleString(locale, { minimumFractionDigits: 2 }) : cell,
    ),
  );
const padded = (text, rows) => [text, ...rows[0].slice(1).fill('')];

/** Each gives a file's content from its rows, and the options that a user would have to give. */
const SAVINGS = {
  'commas and LF': (rows) => [csv(rows, { newline: '\n' })],
  "Excel's CSV UTF-8": (rows) => [`\uFEFF${csv(rows)}\r\n`],
  "Excel's Macintosh CSV": (rows) => [csv(rows, { newline: '\r' })],
  "Excel's Unicode text": (rows) => [
    Buffer.from(`\uFEFF${csv(rows, { delimiter: '\t' })}`, 'utf16le'),
    { encoding: 'utf-16le' },
  ],
  'every cell quoted': (rows) => [csv(rows, { quotes: true })],
  'a sep line': (rows) => [`sep=;\r\n${csv(rows, { delimiter: ';' })}`],
  'thousands commas': (rows) => [csv(amountsIn('en')(rows))],
  'German numbers': (rows) => [csv(amountsIn('de')(rows), { delimiter: ';' })],
  'Czech numbers in windows-1250': (rows) => [
    Buffer.from(csv(amountsIn('cs')(rows), { delimiter: ';' }), 'latin1'),
    { encoding: 'windows-1250' },
  ],
  'a title and empty rows': (rows) => [csv([padded('Bank, 1999', rows), padded('', rows), ...rows, padded('', rows)])],
  'a header in capitals, with spaces': ([header, ...rows]) => [
    csv([header.map((name) => ` ${name.toUpperCase()} `), ...rows]),
  ],
};

describe.each([
  ['order.csv', 'amount', { read: 6471, state: { cents: 2_122_899_360 } }],
  ['account.csv', 'account_id', { read: 4500, state: { cents: 1_253_730_400 } }],
])('%s gives the same totals', (name, column, totals) => {
  const original = sharedData(`bank/${name}`);
  const rows = Papa.parse(readFileSync(original, 'utf8').trim()).data;
  const total = (file, options = {}) =>
    attempts().attempt({
      read: () => readCsv(file, { schema: z.object({ [column]: z.number() }), ...options }),
      write: (items, { state }) => {
        for (const item of items) state.cents = (state.cents ?? 0) + Math.round(item[column] * 100);
      },
    });

  test('as published', async () => expect(await total(original)).toMatchObject(totals));

  test.each(Object.keys(SAVINGS))('saved with %s', async (how) => {
    const [content, options] = SAVINGS[how](rows);
    expect(await total(fileWith(content), options)).toMatchObject(totals);
  });
});
