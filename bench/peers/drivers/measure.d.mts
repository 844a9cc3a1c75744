export interface Sizes {
  chain: number;
  dag: { name: string; after: string[] }[];
  burst: number;
  fanout: number;
}

export type Workload = 'chain' | 'dag' | 'burst' | 'fanout';

export function measure(sizes: Sizes, workloads: Record<Workload, () => Promise<() => Promise<number>>>): Promise<void>;
