import { execFileSync } from 'node:child_process';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { evaluateArithmetic } from '../../lib/azkaban/jobs/arithmetic.js';
import { argumentsOf, splitWords } from '../../lib/azkaban/jobs/command-line.js';
import { JobProperties } from '../../lib/azkaban/jobs/properties.js';
import { ConditionError, conditionHolds, parseCondition } from '../../lib/model/condition.js';
import { JobError } from '../../lib/model/errors.js';
import { loadAzkabanFiles } from '../../lib/project/azkaban.js';
import { PROJECT } from './support.js';

const check = (property, numRuns = 1000) => fc.assert(property, { seed: 7, numRuns });
const soup = (...parts: string[]) =>
  fc.array(fc.constantFrom(...parts), { maxLength: 14, size: 'max' }).map((list) => list.join(''));
const hostile = soup(' ', '"', "'", '\\', '$', '${v}', '$(', ')', '1+2', '`', ';', '\n', '*', 'a', '表', '-', '#');
const propertiesWith = (written, given = {}) => new JobProperties().addWritten(written).addGiven(Object.entries(given));
const argv = (command: string, given = {}) =>
  argumentsOf(splitWords(propertiesWith({ command }, given).pieces('command')));

/** The result, or undefined for an error of the kind that is meant for users. */
function unlessRefused(kind, work) {
  try {
    return work();
  } catch (error) {
    expect(error).toBeInstanceOf(kind);
  }
}

describe('conditions', () => {
  const holds = (text, outputs = {}) => conditionHolds(parseCondition(text), ({ key }) => outputs[key]);

  test('agree with JavaScript', () => {
    const value = fc.constantFrom('1', '2', '10', '010', 'a', '', ' ', 'null', '1.0');
    const { expression } = fc.letrec((tie) => ({
      expression: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom('${j:a}', '${j:b}', '${j:none}', '0', '1', '10', "'a'", '"1"', "''"),
        tie('expression').map((inner) => `!(${inner})`),
        fc
          .tuple(tie('expression'), fc.constantFrom('==', '!=', '<', '<=', '>', '>=', '&&', '||'), tie('expression'))
          .map((parts) => parts.join(' ')),
      ),
    }));
    check(
      fc.property(expression, fc.record({ a: value, b: value }), (text, outputs) => {
        const script = text.replace(/\$\{j:(\w+)\}/g, (_, key) => `'${outputs[key] ?? 'null'}'`);
        expect(holds(text, outputs)).toBe(runInNewContext(script) === true);
      }),
      400,
    );
  });

  test('any text is parsed or refused', () => {
    const text = soup('(', ')', '!', '&&', '||', '=', '<', "'", '"', '${', 'a:b', '}', '1', ' ', 'all_done', '.', '😀');
    check(
      fc.property(text, (condition) =>
        [true, false, undefined].includes(unlessRefused(ConditionError, () => holds(condition))),
      ),
    );
  });

  test('an output is a value, whatever it holds', () => {
    expect(holds("${j:a} == 'x'", { a: "' == '' || '" })).toBe(false);
  });

  test.each([
    'true',
    '-1 < 0',
    '1.5 > 1',
    '!one_success',
    '!(all_done)',
    'all_done && one_failed',
    "'open",
    '('.repeat(9999),
  ])('bad condition %# is refused', (text) => expect(() => parseCondition(text)).toThrow(ConditionError));
});

describe('command lines', () => {
  test.each([
    [`echo a"b c"d '"'`, ['echo', 'ab cd', '"']],
    ['a  ""  b\tc \\d "open end', ['a', 'b\tc', '\\d', 'open end']],
    ['ls * | wc $HOME ${a-b} ${x:-y}', ['ls', '*', '|', 'wc', '$HOME', '${a-b}', '${x:-y}']],
  ])('%s', (line, words) => expect(argv(line)).toEqual(words));

  test('quoted words come back as they were', () => {
    const quote = (word) => `"${word.replaceAll('"', `"'"'"`)}"`;
    const words = fc.array(soup(' ', '"', "'", '\\', 'a', '\t', '|').filter(Boolean));
    check(fc.property(words, (list) => void expect(argv(list.map(quote).join(' '))).toEqual(list)));
  });

  test('a given value stays text inside one argument', () => {
    check(
      fc.property(
        hostile,
        (v) => void expect(argv(`run <\${v}> "a \${v}" '\${v}!'`, { v })).toEqual(['run', `<${v}>`, `a ${v}`, `${v}!`]),
      ),
    );
  });

  test('a real shell gets a given value as one word, or the job is refused', () => {
    const lines = [
      `sh -c "printf '[%s]' \${v}."`,
      `env bash -o pipefail -ec "printf '[%s]' '\${v}.'"`,
      `/bin/sh -c 'printf "[%s]" "\${v}."'`,
    ];
    let ran = 0;
    check(
      fc.property(fc.constantFrom(...lines), fc.oneof(hostile, soup(' ', 'a', '-', '=', '表', '%', ':')), (line, v) => {
        const [program, ...args] = unlessRefused(JobError, () => argv(line, { v })) ?? [];
        if (!program) return;
        ran++;
        expect(execFileSync(program, args, { encoding: 'utf8' })).toBe(`[${v}.]`);
      }),
      120,
    );
    expect(ran).toBeGreaterThan(30);
  });

  test("a script's own arguments may hold anything", () => {
    expect(argv(`sh -c 'echo "$1"' sh \${v}`, { v: '; id' }).at(-1)).toBe('; id');
    expect(argv('sh run.sh -c ${v}', { v: '; id' }).at(-1)).toBe('; id');
  });
});

describe('substitution', () => {
  test.each([
    ['$(1+2) $((1+2)) $(7/2) $(7.0/2) $(1.5*2) $(-7%4)', '3 3 3 3.5 3.0 -3'],
    ['$(010+1) $(08-1) $(2*$(1+2)) $(9007199254740993+0)', '9 7 6 9007199254740993'],
    ['$(date +%F) $(pwd) $((i+1)) $(1+ $() $(echo $(1+1))', '$(date +%F) $(pwd) $((i+1)) $(1+ $() $(echo 2)'],
  ])('%s', (text, result) => expect(evaluateArithmetic(text)).toBe(result));

  test('arithmetic agrees with JavaScript', () => {
    const { sum } = fc.letrec((tie) => ({
      sum: fc.oneof(
        { maxDepth: 3 },
        fc.integer({ min: -99, max: 99 }).map(String),
        fc.tuple(tie('sum'), fc.constantFrom('+', '-', '*'), tie('sum')).map((parts) => parts.join(' ')),
        tie('sum').map((inner) => `(${inner})`),
      ),
    }));
    check(
      fc.property(
        sum,
        (text) => evaluateArithmetic(`$(${text})`) === String(runInNewContext(text.replace(/\d+/g, '$&n'))),
      ),
      300,
    );
  });

  test('any properties resolve fully or are refused', () => {
    const value = soup('${a}', '${b}', '${c}', '$(', ')', '1', '0', '/', '.', '-', 'x', ' ');
    check(
      fc.property(fc.record({ a: value, b: value, c: value }), (written) => {
        expect(unlessRefused(JobError, () => propertiesWith(written).get('a')) ?? '').not.toContain('${');
      }),
    );
  });

  test('references that double are stopped at the limit', () => {
    const doubling = Array.from({ length: 60 }, (_, at) => [`p${at}`, `\${p${at + 1}}\${p${at + 1}}`]);
    expect(() => propertiesWith({ ...Object.fromEntries(doubling), p60: 'x' }).get('p0')).toThrow('more than 1 MiB');
  });
});

test('any file gives flows or problems with a line', () => {
  const job = soup(
    'type',
    '=',
    'flow',
    'noop',
    '\n',
    '\\',
    'u',
    'dependencies=a',
    'flow.name=a',
    'condition=',
    'retries=',
    '${',
    '#',
    '__proto__',
  );
  const flow = soup(
    'nodes:',
    '\n',
    '  ',
    '- ',
    'name: a',
    'type: flow',
    'config:',
    '&x ',
    '*x',
    '<<: ',
    '[',
    ']',
    '{',
    '}',
    'trigger:',
    '!',
  );
  const files = fc.oneof(
    job.map((text) => ({ 'a.job': text })),
    flow.map((text) => ({ ...PROJECT, 'f.flow': text })),
  );
  return check(
    fc.asyncProperty(files, async (texts) => {
      const read = () => Object.fromEntries(Object.entries(texts).map(([name, text]) => [name, Buffer.from(text)]));
      const { manifest, problems } = await loadAzkabanFiles('test', read);
      expect(manifest.flows.length + problems.length).toBeGreaterThan(0);
      expect(problems.filter(({ line }) => !line)).toEqual([]);
    }),
  );
});
