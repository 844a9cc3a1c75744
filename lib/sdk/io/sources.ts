/** A file that was read, and what it held at the time. */
export interface SourceStamp {
  /** An absolute path or a URL. */
  source: string;
  fingerprint: string;
}

/** A thread serves one call at a time, so one list is enough. */
let watched: SourceStamp[] | undefined;

/** Runs `work`, and lists the files that Millrace's readers opened meanwhile. */
export async function watchSources<T>(work: () => Promise<T>): Promise<{ value: T; sources: SourceStamp[] }> {
  const sources: SourceStamp[] = [];
  watched = sources;
  try {
    return { value: await work(), sources };
  } finally {
    watched = undefined;
  }
}

/** Equal for equal content, wherever a file lies. Throws `FileNotFound` if there is none. */
export async function fingerprintOf(source: string): Promise<string> {
  const [{ openBytes }, { createHash }] = await Promise.all([import('./bytes.js'), import('node:crypto')]);
  const bytes = await openBytes(source);
  if (bytes.version) return `etag:${bytes.version}`;
  const hash = createHash('sha256');
  for await (const piece of bytes.read(0)) hash.update(piece);
  return `sha256:${hash.digest('hex')}`;
}

export async function reportSource(source: string): Promise<void> {
  if (!watched || watched.some((stamp) => stamp.source === source)) return;
  watched.push({ source, fingerprint: await fingerprintOf(source) });
}
