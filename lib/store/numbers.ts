import { nameKey } from '../model/ids.js';
import { ABSENT, type Key, type Store } from '../ports/store.js';

/* Azkaban names things by small numbers. Each is given out the first time that something asks, and never changes. */

export type Numbered = 'project' | 'run' | 'schedule';

const keyOf = (kind: Numbered, rest: string): Key => ({ pk: '#numbers', sk: `${kind}/${rest}` });

/** Of a transaction's 100 writes, each new number takes two and the counter one. */
const AT_ONCE = 40;

/** The numbers of distinct names. New ones rise in the order given. */
export async function numbersOf(store: Store, kind: Numbered, names: readonly string[]): Promise<number[]> {
  const keys = names.map((name) => keyOf(kind, `of/${nameKey(name)}`));
  for (;;) {
    const known = await store.getMany<number>(keys);
    const missing = keys.flatMap((key, at) => (known[at] ? [] : [{ key, name: names[at] }])).slice(0, AT_ONCE);
    if (missing.length === 0) return known.map((item) => item?.data as number);
    const counter = await store.get<number>(keyOf(kind, 'last'));
    const last = counter?.data ?? 0;
    await store.write([
      { put: keyOf(kind, 'last'), data: last + missing.length, expect: counter?.version ?? ABSENT },
      ...missing.flatMap(({ key, name }, at) => [
        { put: key, data: last + at + 1, expect: ABSENT },
        { put: keyOf(kind, `is/${last + at + 1}`), data: name },
      ]),
    ]);
  }
}

export async function numberOf(store: Store, kind: Numbered, name: string): Promise<number> {
  return (await numbersOf(store, kind, [name]))[0] as number;
}

export async function nameOfNumber(store: Store, kind: Numbered, number: number): Promise<string | undefined> {
  return (await store.get<string>(keyOf(kind, `is/${number}`)))?.data;
}

/** The number is not given out again. */
export async function forgetNumber(store: Store, kind: Numbered, name: string): Promise<void> {
  const key = keyOf(kind, `of/${nameKey(name)}`);
  const known = await store.get<number>(key);
  if (known) await store.write([{ delete: key }, { delete: keyOf(kind, `is/${known.data}`) }]);
}
