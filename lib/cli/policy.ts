import type { Overlap, RunPolicy } from '../model/schedule-spec.js';

export interface PolicyOptions {
  overlap?: Overlap;
  pipelineLevel?: '1' | '2' | '3';
  notify?: string[];
  notifyFirstFailure?: string[];
  notifySuccess?: string[];
  notifyMissed?: string[];
  sla?: RunPolicy['sla'];
}

export function policyInput({ overlap, pipelineLevel, sla, ...options }: PolicyOptions): RunPolicy {
  const lists = Object.entries({
    firstFailure: options.notifyFirstFailure,
    failure: options.notify,
    success: options.notifySuccess,
    missed: options.notifyMissed,
  }).filter(([, to]) => to);
  return {
    overlap,
    pipelineLevel: pipelineLevel && (Number(pipelineLevel) as 1 | 2 | 3),
    notify: lists.length > 0 ? Object.fromEntries(lists) : undefined,
    sla,
  };
}
