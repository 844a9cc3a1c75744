import * as z from 'zod';
import { awaitRegistration, submitRegistration } from '../../control/registrations.js';
import { readUpload } from '../../control/uploads.js';
import { refuseOnErrors } from '../../model/errors.js';
import { operation, projectName } from '../operation.js';
import { problemItem } from '../protocol.js';
import { registrationView, viewRegistration } from '../views/registration.js';

export const deployZip = operation({
  summary: 'Register an uploaded zip of Azkaban files as the next version of a project',
  method: 'post',
  path: '/projects/{project}/zip',
  role: 'admin',
  input: z.strictObject({ project: projectName, upload: z.string() }),
  output: registrationView.extend({ warnings: z.array(problemItem) }),
  // The record is written with the new version, if there is one.
  audit: false,
  async handle(services, { project, upload }, actor) {
    const [{ loadAzkabanFiles }, { readZip }, zip] = await Promise.all([
      import('../../azkaban/load.js'),
      import('../../azkaban/files/zip.js'),
      readUpload(services, upload),
    ]);
    const { problems, ...loaded } = await loadAzkabanFiles(project, () => readZip(zip));
    refuseOnErrors('InvalidProject', problems);
    const { id } = await submitRegistration(services, { ...loaded, by: actor.name });
    return { ...viewRegistration(await awaitRegistration(services, project, id, 0)), warnings: problems };
  },
});
