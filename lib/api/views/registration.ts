import * as z from 'zod';
import type { RegistrationRecord } from '../../store/registrations.js';
import { problemItem } from '../protocol.js';

export const registrationView = z.object({
  id: z.string(),
  project: z.string(),
  status: z.enum(['RUNNING', 'SUCCEEDED', 'FAILED']),
  flows: z.int(),
  ready: z.int().describe('How many flows have their state machine'),
  version: z.int().nullable().describe('The version that it became, or that had the same content already'),
  error: z.object({ code: z.string(), message: z.string(), problems: z.array(problemItem).optional() }).nullable(),
});

export type RegistrationView = z.infer<typeof registrationView>;

export function viewRegistration({ id, project, flows, deployed, ended }: RegistrationRecord): RegistrationView {
  const running = {
    id,
    project,
    status: 'RUNNING',
    flows,
    ready: deployed.length,
    version: null,
    error: null,
  } as const;
  if (!ended) return running;
  return 'version' in ended
    ? { ...running, status: 'SUCCEEDED', ready: flows, version: ended.version }
    : { ...running, status: 'FAILED', error: ended };
}
