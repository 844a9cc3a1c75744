/** Each SDK client has classes of its own, so errors are told apart by name. */
export function isNamed(error: unknown, ...names: string[]): boolean {
  return names.includes((error as Error | undefined)?.name ?? '');
}

/** Resolves with undefined in place of the named errors. */
export async function unless<T>(names: string[], call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isNamed(error, ...names)) return undefined;
    throw error;
  }
}
