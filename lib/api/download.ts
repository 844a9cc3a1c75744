import * as z from 'zod';

/** A file as the answer of an operation. Refuse before returning it: once the body has begun, the status is sent. */
export interface Download {
  name: string;
  /** Such as `text/csv; charset=utf-8`. */
  type: string;
  body: AsyncIterable<string | Uint8Array>;
}

/** The `output` of an operation that answers with a file. */
export const download = z.custom<Download>();
