import type { Definition, State } from '../../../compiler/language.js';
import { OutsideDialect } from './paths.js';

const EVERY_STATE = ['Type', 'Comment'];
const ONWARD = [...EVERY_STATE, 'Next', 'End'];
const GUARDED = [...ONWARD, 'ResultPath', 'Retry', 'Catch'];

const FIELDS: Record<State['Type'], string[]> = {
  Task: [...GUARDED, 'Resource', 'Parameters', 'TimeoutSeconds'],
  Parallel: [...GUARDED, 'Branches'],
  Map: [...GUARDED, 'ItemsPath', 'ItemSelector', 'ItemProcessor', 'MaxConcurrency', 'Label'],
  Pass: [...ONWARD, 'Result', 'Parameters', 'ResultPath'],
  Wait: [...ONWARD, 'Seconds'],
  Fail: [...EVERY_STATE, 'Error', 'Cause', 'ErrorPath', 'CausePath'],
  Succeed: EVERY_STATE,
};

function allowOnly(value: object, fields: string[], what: string): void {
  const other = Object.keys(value).find((field) => !fields.includes(field));
  if (other) throw new OutsideDialect(`${what} has the field ${other}`);
}

/** Refuses what the interpreter does not know, so that nothing is ever ignored in silence. */
export function checkDialect(definition: Definition): void {
  allowOnly(definition, ['Comment', 'StartAt', 'States', 'ProcessorConfig'], 'A machine');
  for (const [name, state] of Object.entries(definition.States)) {
    if (!Object.hasOwn(FIELDS, state.Type)) throw new OutsideDialect(`State "${name}" is a ${state.Type}`);
    allowOnly(state, FIELDS[state.Type], `State "${name}"`);
    for (const catcher of ('Catch' in state && state.Catch) || []) {
      allowOnly(catcher, ['ErrorEquals', 'ResultPath', 'Next', 'Comment'], `A catcher of "${name}"`);
    }
  }
}
