import { useSyncExternalStore } from 'react';

interface Setting {
  get(): string | null;
  set(value: string | null): void;
  subscribe(listener: () => void): () => void;
}

/** A value that this browser keeps, and that all its tabs share. */
export function setting(name: string): Setting {
  const key = `millrace.${name}`;
  return {
    get: () => localStorage.getItem(key),
    set(value) {
      if (value === null) localStorage.removeItem(key);
      else localStorage.setItem(key, value);
      // The browser tells only the other tabs.
      dispatchEvent(new StorageEvent('storage', { key }));
    },
    subscribe(listener) {
      addEventListener('storage', listener);
      return () => removeEventListener('storage', listener);
    },
  };
}

export function useSetting({ subscribe, get }: Setting): string | null {
  return useSyncExternalStore(subscribe, get);
}
