import { App, Stack } from 'aws-cdk-lib';
import { Millrace } from 'millrace/cdk';

const stack = new Stack(new App(), 'millrace-starter');

// The name keys the project's history, so keep it when the folder is renamed.
// The project has a role of its own: bucket.grantRead(project) lets its jobs read a bucket.
export const project = new Millrace(stack, 'Batch').addProject({ name: 'starter', entry: 'flows.ts' });
