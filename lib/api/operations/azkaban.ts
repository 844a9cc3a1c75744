import * as z from 'zod';
import { awaitRegistration } from '../../deploy/registrations.js';
import { readUpload } from '../../deploy/uploads.js';
import { operation, projectName, wholeNumber } from '../operation.js';
import { problemItem } from '../protocol.js';
import { registrationView, viewRegistration } from '../views/registration.js';

export const deployAzkabanZip = operation({
  summary: "Register an uploaded zip of Azkaban's files as a project's new version",
  method: 'post',
  path: '/projects/{project}/azkaban-registrations',
  role: 'admin',
  input: z.strictObject({
    project: projectName,
    upload: z.string().describe('The upload of the zip'),
    wait: wholeNumber.max(15_000).default(0).describe('Milliseconds to wait for the registration to end'),
  }),
  output: registrationView.extend({ warnings: z.array(problemItem) }),
  // The record is written with the new version, if there is one.
  audit: false,
  async handle(services, { project, upload, wait }, actor) {
    const deadline = services.clock.now() + wait;
    const { submitZip } = await import('../azkaban/submit.js');
    const { id, warnings } = await submitZip(services, project, await readUpload(services, upload), actor.name);
    const registration = await awaitRegistration(services, project, id, deadline - services.clock.now());
    return { ...viewRegistration(registration), warnings };
  },
});
