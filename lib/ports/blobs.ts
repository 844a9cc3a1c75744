/** Bytes that are too large or too many for the store. Keys are `/`-separated and made by Millrace, never by users. */
export interface Blobs {
  /** Content of this many bytes or more is cheaper here than inside a record. */
  readonly worthFromBytes: number;
  /** Durable and whole once it returns. */
  put(key: string, content: Uint8Array | string): Promise<void>;
  get(key: string): Promise<Buffer | undefined>;
  has(key: string): Promise<boolean>;
  /** Removes every blob whose key starts with `folder/`. */
  deleteFolder(folder: string): Promise<void>;
}
