import * as z from 'zod';

/* What a flow from Azkaban's files holds beyond the common model. Values are as typed: `${}` is resolved as a job starts. */

const properties = z.record(z.string(), z.string());

export const azkabanNode = {
  /** The node's own file or `config`. */
  properties: properties.optional(),
  /** What the files say, where setJobOverrideProperty has replaced it. */
  replaced: properties.optional(),
};

export const azkabanJob = {
  ...azkabanNode,
  type: z.string(),
  /** Of a Flow 1.0 job's file. It is the working directory, and picks the shared properties. */
  folder: z.string().optional(),
  succeedOnFailure: z.boolean().optional(),
};

export const azkabanFlow = z.strictObject({
  /** Flow 1.0: all that the `.properties` files give each folder. */
  shared: z.record(z.string(), properties).optional(),
  /** Flow 2.0: the top-level `config`, with its `param.override.` defaults applied. */
  config: properties.optional(),
});
