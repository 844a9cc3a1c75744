const MiB = 1024 * 1024;

export const FILE_LIMITS = {
  recordBytes: 8 * MiB,
  /** The header of a CSV file must be among this many first rows, unless `headerLine` names it. */
  rowsAboveHeader: 30,
  /** S3 takes 10,000 parts. */
  s3PartBytes: 8 * MiB,
  s3Parts: 10_000,
} as const;
