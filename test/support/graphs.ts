import type { FlowSpec, JobSpec } from '../../lib/model/spec.js';

/** Jobs from paths such as `'a>b,c>d'`, where each job follows all those of the step before. */
export function jobsOf(paths: string[], options: Record<string, Partial<JobSpec>> = {}, within?: string): JobSpec[] {
  const full = (name: string) => (within ? `${within}:${name}` : name);
  const parents = new Map<string, Set<string>>();
  for (const steps of paths.map((path) => path.split('>').map((step) => step.split(',')))) {
    steps.forEach((names, at) => {
      for (const name of names) parents.set(name, new Set([...(parents.get(name) ?? []), ...(steps[at - 1] ?? [])]));
    });
  }
  return [...parents].map(
    ([name, after]) =>
      ({ kind: 'job', name: full(name), within, after: [...after].map(full), ...options[name] }) as JobSpec,
  );
}

export function seededRandom(seed: number) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Layers of `width` jobs, each job after one to three of the layer before. */
export function layeredFlow(
  size: number,
  width: number,
  seed: number,
  options: Partial<JobSpec> = {},
  nameOf = (at: number) => `j${at}`,
): FlowSpec {
  const random = seededRandom(seed);
  const jobs = Array.from({ length: size }, (_, at) => {
    const layer = Math.floor(at / width);
    const pick = () => nameOf((layer - 1) * width + Math.floor(random() * width));
    const after = layer === 0 ? [] : [...new Set(Array.from({ length: 1 + Math.floor(random() * 3) }, pick))];
    return { kind: 'job', name: nameOf(at), after, ...options } as JobSpec;
  });
  return { name: 'layers', jobs };
}
