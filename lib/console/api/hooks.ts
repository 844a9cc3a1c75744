import {
  keepPreviousData,
  QueryClient,
  type UseMutationResult,
  type UseQueryResult,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from '@tanstack/react-query';
import { useMemo } from 'react';
import { type ApiError, call, type Input, type ItemOf, type Name, type Output, ROUTES } from './call.js';

declare module '@tanstack/react-query' {
  interface Register {
    defaultError: ApiError;
  }
}

/** How often a view asks again, in milliseconds. A hidden tab does not ask. */
export const LIVE = 1000;
export const CALM = 5000;

export const queries = new QueryClient({
  defaultOptions: {
    // A server on this machine is there even when the browser thinks that it is offline.
    queries: { networkMode: 'always', retry: (tries, { status }) => tries < 1 && (status === 0 || status >= 500) },
    mutations: { networkMode: 'always' },
  },
});

interface ReadOptions<N extends Name> {
  every?: number | false | ((data: Output<N>) => number | false);
  enabled?: boolean;
  /** Show the last answer while the input changes. */
  steady?: boolean;
}

export function useRead<N extends Name>(
  name: N,
  input: Input<N>,
  { every = false, enabled = true, steady }: ReadOptions<N> = {},
): UseQueryResult<Output<N>> {
  return useQuery({
    queryKey: [name, input],
    queryFn: () => call(name, input),
    enabled,
    refetchInterval: ({ state: { data } }) => data !== undefined && (typeof every === 'function' ? every(data) : every),
    ...(steady && { placeholderData: keepPreviousData }),
  });
}

export interface Pages<Item> {
  data: Item[] | undefined;
  error: ApiError | null;
  refetch(): unknown;
  hasMore: boolean;
  isFetching: boolean;
  more(): void;
}

/** Asking again reads every page that is loaded, so a list that was scrolled far holds still. */
const MOST_LIVE_PAGES = 3;

export function usePages<N extends Name>(name: N, input: Input<N>, every: number | false = CALM): Pages<ItemOf<N>> {
  type Page = { items: ItemOf<N>[]; cursor?: string | null };
  const { data, error, refetch, hasNextPage, isFetching, fetchNextPage } = useInfiniteQuery({
    queryKey: [name, input, 'pages'],
    queryFn: ({ pageParam: cursor }) => call(name, { ...input, cursor }) as Promise<Page>,
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.cursor,
    refetchInterval: ({ state }) => state.data !== undefined && state.data.pages.length <= MOST_LIVE_PAGES && every,
    gcTime: 10_000,
  });
  const items = useMemo(() => data?.pages.flatMap((page) => page.items), [data]);
  return { data: items, error, refetch, hasMore: hasNextPage, isFetching, more: fetchNextPage };
}

/** A change. Once it is made, everything on the page is read again. */
export function useChange<Result, Given = void>(
  change: (given: Given) => Promise<Result>,
  done?: (result: Result) => void,
): UseMutationResult<Result, ApiError, Given> {
  return useMutation({
    mutationFn: change,
    onSuccess(result) {
      done?.(result);
      void queries.invalidateQueries({ refetchType: 'none' });
      // After the next render, so that a page that is being left asks for nothing.
      setTimeout(() => queries.refetchQueries({ type: 'active' }));
    },
  });
}

export function useActor(): Output<'whoami'> | undefined {
  return useQuery({
    queryKey: ['whoami'],
    queryFn: () => call('whoami', {}),
    staleTime: Number.POSITIVE_INFINITY,
    refetchInterval: ({ state }) => state.data === undefined && CALM,
  }).data;
}

const RANK = { viewer: 0, operator: 1, admin: 2 };

/** Whether the signed-in role may call an operation. The server checks it too. */
export function useMay(name: Name): boolean {
  return RANK[useActor()?.role ?? 'viewer'] >= RANK[ROUTES[name].role];
}
