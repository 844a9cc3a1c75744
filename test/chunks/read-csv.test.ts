import { once } from 'node:events';
import { createServer } from 'node:http';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import Papa from 'papaparse';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { readCsv, readJsonLines } from '../../lib/sdk/index.js';
import { SOURCE } from '../../lib/sdk/io/reader.js';
import { fingerprintOf, watchSources } from '../../lib/sdk/io/sources.js';
import { all, fileWith, upTo } from './support.js';

beforeEach(() => void vi.spyOn(console, 'warn').mockImplementation(() => {}));

const read = (content, options = {}) => all(readCsv(fileWith(content), options));
const cell = async (text, type, options = {}) =>
  (await read(`id;v\n1;${text}\n`, { schema: z.object({ v: type }), ...options }))[0].v;

test.each([
  ['commas', 'id,name\n1,Zoë\n2,Bo\n'],
  ['no last line break', 'id,name\n1,Zoë\n2,Bo'],
  ['semicolons and quotes', '"id";"name"\r\n1;"Zoë"\r\n2;"Bo"\r\n'],
  ['tabs', 'id\tname\n1\tZoë\n2\tBo\n'],
  ['a BOM', '\uFEFF"id",name\r\n1,Zoë\r\n2,Bo\r\n'],
  ['mixed line ends', 'id,name\r\n1,Zoë\n2,Bo\r\r\n'],
  ['CR alone', 'id,name\r1,Zoë\r2,Bo\r'],
  ['empty rows', '\nid,name\n,\n1,Zoë\n \t\n2,Bo\n,\n\n'],
  ['a sep line', '\uFEFFsep=;\r\nid;name\r\n1;Zoë\r\n2;Bo\r\n'],
  ['a title', 'Accounts\nid,name\n1,Zoë\n2,Bo\n'],
  ['a padded title', 'Accounts, January;\n;\nid;name\n1;Zoë\n2;Bo\n'],
  ['a title with the other delimiter', 'Accounts, January\nid;name\n1;Zoë\n2;Bo\n'],
  ['spaces in the header', ' id , name \n1,Zoë\n2,Bo\n'],
  ['a space after each comma', 'id, name\n1, "Zoë"\n2, Bo\n'],
  ['a space after some commas', 'id, name\n1,"Zoë"\n2, Bo\n'],
  ['empty columns', ',id,name,,\n,1,Zoë,,\n,2,Bo,,\n'],
])('a file with %s', async (_, content) => {
  expect(await read(content)).toEqual([
    { id: '1', name: 'Zoë' },
    { id: '2', name: 'Bo' },
  ]);
});

test('a header below several lines, above one column, or absent', async () => {
  const rows = [{ a: '1', b: '2', c: '3' }];
  expect(await read('Bank,North\nDate,2027-01-04\nPage,1\nBy,Bo\nFor,Al\n\na,b,c\n1,2,3\n')).toEqual(rows);
  expect(await read('x,y,z\na,b,c\n1,2,3\n', { headerLine: 2 })).toEqual(rows);
  expect(await read('\uFEFF"1",2,3\n', { columns: ['a', 'b', 'c'] })).toEqual(rows);
  expect(await read('x,y,z\nA a,B,c\n1,2,3\n', z.object({ a_a: z.int() }))).toEqual([{ a_a: 1 }]);
  expect(await read('name\nAl\nBo;Cy\nDi\n')).toEqual([{ name: 'Al' }, { name: 'Bo;Cy' }, { name: 'Di' }]);
  expect(await read('a,b\n')).toEqual([]);
});

test.each([
  ['a,b\n"x\ny",2\n3\n', /in\.csv, line 4: the row has 1 cell, but the header has 2/],
  ['a,b\n1,2,3\n4,5,6\n', /line 2: the row has 3 cells/],
  ['a,b\nx,y,z\nu,v,w\n', /line 2: the row has 3 cells/],
  ['a,b\n\n1,2,x\n4,5,y\n', /line 3: the row has 3 cells/],
  ['a,b\nu,v\n\nx,y,z\n', /line 4: the row has 3 cells/],
  ['a, b, c\n1, "x, y"\n', /line 2: remove the space before the quote/],
  ['amount\n1,50\n2,75\n', /line 2: the row has 2 cells/],
  ['a,b\n1;2\n3;4\n', /line 2: the row has 1 cell/],
  ['a,b\n1,"open\n2,x\n', /line 2: a quoted cell is not closed/],
  ['a,b\n1,"x"y\n2,"z"\n', /line 2: a quoted cell/],
  ['a,b,\n1,2,3\n', /line 2: "3" is in column 3, which has no name/],
  ['a,b\n1,2\na,b\n', /line 3: the header stands here again/],
  ['a,b,a\n1,2,3\n', /line 1: two columns are named "a"/],
  ['a;b,c\n1;2,5\n', /can be split at "," or at ";"/],
  ['', /has no header/],
  [Buffer.from('a,b\n1,2\n3,4\n5,é\n', 'latin1'), /line 4: the bytes are not valid utf-8.*encoding/],
  [Buffer.from('a,b\n1,2\n', 'utf16le'), /is not text in this encoding/],
  [`a,b\n1,"${'x'.repeat(9 * 1024 * 1024)}`, /line 2: the record is longer than 8 MiB/],
])('bad input %# names its place', async (content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});

test('a missing file, a misspelt option and a missing column are named', async () => {
  await expect(all(readCsv('/no/such.csv'))).rejects.toThrow('There is no file /no/such.csv.');
  expect(() => readCsv(undefined)).toThrow('must be a path or a URL');
  expect(() => readCsv('a.csv', { delimeter: ';' })).toThrow(/no option "delimeter".*delimiter/);
  await expect(read('a,b\n1,2\n', z.object({ c: z.string() }))).rejects.toThrow('no column "c". Its header has: a, b');
});

test('other character sets are read when they are named', async () => {
  const bytes = (...values) => Buffer.from([0x76, 0x0a, ...values]);
  expect(await read(bytes(0x80, 0xe9), { encoding: 'windows-1252' })).toEqual([{ v: '€é' }]);
  expect(await read(bytes(0xc7, 0xd1), { encoding: 'euc-kr' })).toEqual([{ v: '한' }]);
  expect(await read(Buffer.from('\uFEFFv\r\né', 'utf16le'), { encoding: 'utf-16le' })).toEqual([{ v: 'é' }]);
  await expect(read(bytes(0xc7), { encoding: 'euc-kr' })).rejects.toThrow('line 2: the bytes are not valid euc-kr');
  await expect(read('\uFEFFv\né', { encoding: 'latin1' })).rejects.toThrow('is marked as UTF-8');
});

test('cells take the types of the schema', async () => {
  const spellings = ['-1234.5', ' -1,234.50 ', '-1.234,5', '-1 234,5', "-1'234.5", '(1234.50)', '1234,5-', '−1.2345e3'];
  for (const text of spellings) expect(await cell(text, z.number())).toBe(-1234.5);
  expect(await cell('1.234', z.number(), { decimal: ',' })).toBe(1234);
  expect(await cell('0,125', z.number())).toBe(0.125);
  expect(await read('v,w\n1.234,x\n', z.object({ v: z.number() }))).toEqual([{ v: 1.234 }]);
  expect(await cell('9007199254740993', z.bigint())).toBe(9007199254740993n);
  expect(await cell('007', z.string())).toBe('007');
  expect(await cell('FALSE', z.coerce.boolean())).toBe(false);
  expect(await cell('', z.number().nullable())).toBe(null);
  expect(await cell('', z.number().default(5))).toBe(5);
  expect(await cell('13.2.2027', z.iso.date())).toBe('2027-02-13');
  expect(await cell('1/2/2027', z.date(), { dateOrder: 'mdy' })).toEqual(new Date('2027-01-02T00:00Z'));
  expect(await cell('2027-01-02 9:00+09:00', z.coerce.date())).toEqual(new Date('2027-01-02T00:00Z'));
});

test.each([
  ['1,234', z.number(), 'may be 1234 or 1.234'],
  ['1.234', z.coerce.number(), 'may be 1.234 or 1234'],
  ['', z.coerce.number(), 'the cell is empty'],
  ['0x10', z.coerce.number(), 'is not a number'],
  ['12,34,5', z.number(), 'is not a number'],
  ['1.23457E+11', z.number(), 'a spreadsheet has rounded'],
  ['9007199254740993', z.number(), 'too many digits'],
  ['1.5', z.int(), '"1.5": Invalid input: expected int'],
  ['01/02/2027', z.coerce.date(), 'day first or month first'],
  ['2027-02-30', z.coerce.date(), 'not a day of the calendar'],
  ['2027-02-03 10:00', z.coerce.date(), 'has no time zone'],
  ['3/2/27', z.iso.date(), 'four-digit year'],
])('the cell "%s" is refused with its line and column', async (text, type, why) => {
  const { message } = await cell(text, type).catch((error) => error);
  expect(message).toContain('in.csv, line 2, column "v": ');
  expect(message).toContain(why);
});

test('JSON Lines are read whole or refused with their line', async () => {
  const lines = (content, schema?) => all(readJsonLines(fileWith(content, 'in.jsonl'), schema));
  expect(await lines('\uFEFF{"a":"9007199254740993"}\r\n\r\n[2]')).toEqual([{ a: '9007199254740993' }, [2]]);
  await expect(lines('1\n\n{"a":\n')).rejects.toThrow('in.jsonl, line 3: not a JSON value');
  await expect(lines('{"id":9007199254740993}')).rejects.toThrow('line 1: 9007199254740993 has too many digits');
  await expect(lines('{"a":1}\n{"a":"x"}', z.object({ a: z.number() }))).rejects.toThrow('line 2: a: Invalid input');
});

test('any rows, in any dialect, are read the same from any position', async () => {
  const text = fc.string({
    unit: fc.constantFrom('a', 'é', '한', '😀', ',', ';', '"', '\n', '\r\n', ' '),
    maxLength: 6,
  });
  const dialect = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t'),
    newline: fc.constantFrom('\n', '\r\n', '\r'),
    encoding: fc.constantFrom('utf-8', 'utf-16le'),
    count: fc.constantFrom(3, 9000),
  });
  const property = fc.asyncProperty(fc.array(text, { minLength: 1 }), dialect, fc.nat(), async (texts, how, cut) => {
    const rows = upTo(how.count).map((id) => ({ id: String(id), note: texts[id % texts.length] }));
    const file = fileWith(Buffer.from(Papa.unparse(rows, how), how.encoding));
    const { open } = readCsv(file, { encoding: how.encoding })[SOURCE];
    const found = [];
    let position: unknown;
    for (const upToRow of [(cut % how.count) + 1, Number.POSITIVE_INFINITY]) {
      const cursor = await open(position);
      while (found.length < upToRow) {
        const slice = await cursor.next(upToRow - found.length);
        if (!slice) break;
        found.push(...slice.entries);
        position = slice.positionAfter(slice.entries.length - 1);
      }
      await cursor.close();
    }
    expect(JSON.stringify(found)).toBe(JSON.stringify(rows));
  });
  await fc.assert(property, { seed: 6, numRuns: 40 });
});

test('a URL is read, and its query stays out of errors', async () => {
  const server = createServer(({ url }, response) => response.writeHead(url === '/a.csv' ? 200 : 403).end('a,b\n1,2'));
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const base = `http://127.0.0.1:${server.address().port}`;
  expect(await all(readCsv(`${base}/a.csv`))).toEqual([{ a: '1', b: '2' }]);
  await expect(all(readCsv(`${base}/b.csv?token=t`))).rejects.toThrow(`${base}/b.csv answered with status 403.`);
});

test('a reader reports the fingerprint of its source', async () => {
  const file = fileWith('a\n1\n');
  const { sources } = await watchSources(() => all(readCsv(pathToFileURL(file))));
  expect(sources).toEqual([{ source: file, fingerprint: await fingerprintOf(fileWith('a\n1\n')) }]);
  expect(await fingerprintOf(fileWith('a\n2\n'))).not.toBe(sources[0].fingerprint);
});
