/**
 * Short-lived addresses at which a client moves a blob itself, past the API's limits on size. Their keys start with
 * `#transfers/`, and the adapter may drop such a blob after a day.
 */
export interface BlobLinks {
  /** Where the addresses lead, for the console's content security policy. */
  readonly origin: string;
  /** Takes a PUT of exactly this many bytes, with no other header. */
  upload(key: string, bytes: number): Promise<string>;
  download(key: string, headers: { type: string; disposition: string }): Promise<string>;
}

/** Bytes that are too large or too many for the store. Keys are `/`-separated and made by Millrace, never by users. */
export interface Blobs {
  /** Content of this many bytes or more is cheaper here than inside a record. */
  readonly worthFromBytes: number;
  /** Without them, uploads and downloads pass through the API. */
  readonly links?: BlobLinks | undefined;
  /** Durable and whole once it returns. */
  put(key: string, content: Uint8Array | string): Promise<void>;
  get(key: string): Promise<Buffer | undefined>;
  has(key: string): Promise<boolean>;
  delete(key: string): Promise<void>;
  /** Removes every blob whose key starts with `folder/`. */
  deleteFolder(folder: string): Promise<void>;
}
