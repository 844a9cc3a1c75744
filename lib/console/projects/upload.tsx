import { Upload as UploadIcon } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';
import { describeProblem, type Problem } from '../../model/errors.js';
import { ApiError, call, uploadFile } from '../api/call.js';
import { useChange, useRead } from '../api/hooks.js';
import { to } from '../shell/links.js';
import { ActionButton, Dialog } from '../ui/dialog.js';
import { errorAt, Field, TextField } from '../ui/form.js';
import { counted } from '../ui/format.js';
import { Notice } from '../ui/states.js';

const WAIT_MS = 2000;

async function deploy(project: string, file: File | undefined, tell: (progress: string) => void) {
  if (!file?.size) throw new ApiError(400, 'InvalidInput', file ? 'The file is empty.' : 'Choose a zip.');
  tell('Uploading…');
  const { warnings, ...begun } = await call('deployAzkabanZip', { project, upload: await uploadFile(file) });
  let registration = begun;
  while (registration.status === 'RUNNING') {
    tell(`${registration.ready} of ${counted(registration.flows, 'flow')} ready…`);
    registration = await call('showRegistration', { project, registration: begun.id, wait: WAIT_MS });
  }
  const { error } = registration;
  if (error) throw new ApiError(400, error.code, error.message, error.problems);
  return { ...registration, warnings };
}

function Warnings({ of }: { of: Problem[] }): ReactNode {
  return of.length > 0 && <Notice tone="warn">{of.map(describeProblem).join('\n')}</Notice>;
}

function UploadDialog({ project, onClose }: { project: string | undefined; onClose(): void }): ReactNode {
  const [, navigate] = useLocation();
  const [file, setFile] = useState<File>();
  const [typed, setTyped] = useState<string>();
  const [progress, setProgress] = useState('');
  const name = project ?? typed ?? file?.name.replace(/\.zip$/i, '').replace(/[^\w-]+/g, '-') ?? '';
  const existing = useRead('listProjects', { limit: 200 }).data?.items.find((other) => other.name === name.trim());
  const upload = useChange(() => {
    if (name.trim() === '')
      throw new ApiError(400, 'InvalidInput', '', [
        { severity: 'error', field: 'project', message: 'Name the project.' },
      ]);
    return deploy(name.trim(), file, setProgress);
  });
  if (upload.data) {
    const { project: deployed, version, flows, warnings } = upload.data;
    const open = (): void => {
      onClose();
      navigate(to.project(deployed));
    };
    return (
      <Dialog title={`${deployed} is at version ${version}`} onClose={open}>
        <p>It has {counted(flows, 'flow')}.</p>
        <Warnings of={warnings} />
      </Dialog>
    );
  }
  const nameError = errorAt(upload.error, 'project');
  return (
    <Dialog
      title={project ? `Upload a new version of ${project}` : 'Upload a project'}
      submit="Upload"
      blocked={upload.isPending}
      onSubmit={upload.mutate}
      onClose={onClose}
    >
      <Field
        label="Zip"
        hint={
          <>
            Azkaban’s <code>.job</code> or <code>.flow</code> files. For TypeScript flows, run{' '}
            <code>millrace deploy</code>.
          </>
        }
        error={nameError ? undefined : upload.error?.message}
      >
        {(control) => (
          <input {...control} type="file" accept=".zip" onChange={(event) => setFile(event.target.files?.[0])} />
        )}
      </Field>
      {!project && <TextField label="Project" value={name} onChange={setTyped} error={nameError} />}
      {existing && (
        <Notice tone="warn">
          This replaces version {existing.version} of {existing.name}, with its {counted(existing.flows.length, 'flow')}
          . A flow that the zip lacks loses its schedules.
        </Notice>
      )}
      {upload.isPending && <Notice>{progress}</Notice>}
    </Dialog>
  );
}

export function Upload({ project }: { project?: string }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <ActionButton needs="deployAzkabanZip" label="Upload zip" icon={UploadIcon} onClick={() => setOpen(true)} />
      {open && <UploadDialog project={project} onClose={() => setOpen(false)} />}
    </>
  );
}
