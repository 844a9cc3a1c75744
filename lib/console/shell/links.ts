import { useSearchParams } from 'wouter';

type Fields = Record<string, string | number | null | undefined>;

export interface FlowRef {
  project: string;
  flow: string;
}

/* Names that users choose go in the query, where any character survives a gateway. */
function address(path: string, fields: Fields = {}): string {
  const query = new URLSearchParams(
    Object.entries(fields).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])),
  );
  return query.size > 0 ? `${path}?${query}` : path;
}

export const to = {
  project: (project: string) => `/projects/${project}`,
  flow: ({ project, flow }: FlowRef) => address(`/projects/${project}/flow`, { flow }),
  execute: ({ project, flow }: FlowRef, fields?: Fields) =>
    address(`/projects/${project}/execute`, { flow, ...fields }),
  runs: (fields: Fields) => address('/runs', fields),
  run: (run: string, fields?: Fields) => address(`/runs/${run}`, fields),
  subtasks: (run: string, job: string, fields?: Fields) => address(`/runs/${run}/subtasks`, { job, ...fields }),
  schedule: ({ project, flow, name }: FlowRef & { name: string }) => address(`/schedules/${project}`, { flow, name }),
  editSchedule: ({ project, flow, name }: FlowRef & { name: string }) =>
    address(`/schedules/${project}/edit`, { flow, name }),
};

/** What the address says about the view, and a way to change some of it. */
export function useView(): [Record<string, string | undefined>, (changes: Fields) => void] {
  const [params, setParams] = useSearchParams();
  const change = (changes: Fields): void => {
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) value ? next.set(name, String(value)) : next.delete(name);
    setParams(next, { replace: true });
  };
  return [Object.fromEntries(params), change];
}
