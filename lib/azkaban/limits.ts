const MiB = 1024 * 1024;

/** `docs/limits.md` lists these for users. */
export const AZKABAN_LIMITS = {
  files: 20_000,
  folderDepth: 32,
  /** Of one part of a path, which is what file systems allow. */
  fileNameBytes: 255,
  /** Of one .job, .properties, .flow or .project file, and of all of them. */
  definitionBytes: 1 * MiB,
  allDefinitionBytes: 32 * MiB,
  /** In one .flow file, counting what aliases repeat. */
  yamlValues: 200_000,
  embeddingDepth: 20,
  /** Over all flows, counting a job once for each flow that holds it. */
  jobsPerProject: 100_000,
  /** Of one property once its references are replaced. */
  valueLength: 1 * MiB,
  referenceDepth: 100,
  /** Lambda takes a request of 6 MB, in base64. */
  uploadBytesOnLambda: 4 * MiB,
  /** Of one answer to a call for a log. */
  logBytes: 2 * MiB,
  /** How far fetchFlowExecutions counts past the page that it gives. */
  executionsCounted: 1000,
  /** Azkaban's own. */
  sessionMs: 10 * 60 * 60 * 1000,
  unfinishedRuns: 30,
  Xms: 1024 * MiB,
  Xmx: 2048 * MiB,
} as const;
