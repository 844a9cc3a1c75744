import type { Problem } from '../model/errors.js';

/** The files that `bin/pack-project.ts` leaves for `addProject`. */
export const PACKED = { bundle: 'bundle.zip', manifest: 'manifest.json', report: 'report.json' } as const;

export interface PackReport {
  name: string;
  problems: Problem[];
}
