import { CircleAlert, Inbox, Info, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { ApiError } from '../api/call.js';
import { to } from '../shell/links.js';
import type { Tone } from './status.js';

interface EmptyProps {
  icon?: LucideIcon;
  title: string;
  children?: ReactNode;
}

export function Empty({ icon: Icon = Inbox, title, children }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

interface NoticeProps {
  tone?: Tone;
  /** It changes too often for a screen reader to announce. */
  quiet?: boolean;
  children: ReactNode;
}

export function Notice({ tone = 'busy', quiet, children }: NoticeProps): ReactNode {
  return (
    <div className={`notice ${tone}`} role={quiet ? undefined : tone === 'bad' ? 'alert' : 'status'}>
      {tone === 'bad' || tone === 'warn' ? <CircleAlert /> : <Info />}
      <div>{children}</div>
    </div>
  );
}

export function Refused({ error }: { error: ApiError | null }): ReactNode {
  if (!error) return null;
  return (
    <Notice tone="bad">
      {error.message} {error.run && <Link href={to.run(error.run)}>Open that run</Link>}
    </Notice>
  );
}

export function Loading(): ReactNode {
  return (
    <div className="skeleton" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: ApiError | null; refetch(): unknown };
  children(data: Data): ReactNode;
}

/** Shows data once it is there. If a later read fails, the data stays, and is marked as old. */
export function Loaded<Data>({ query: { data, error, refetch }, children }: LoadedProps<Data>): ReactNode {
  if (data !== undefined) {
    return (
      <>
        {error && <Notice tone="warn">{error.message} What you see may be out of date.</Notice>}
        {children(data)}
      </>
    );
  }
  if (!error) return <Loading />;
  return (
    <div role="alert">
      <Empty icon={CircleAlert} title={error.status === 404 ? 'Not found' : 'This could not be loaded'}>
        <p>{error.message}</p>
        <button type="button" className="button" onClick={() => refetch()}>
          Try again
        </button>
      </Empty>
    </div>
  );
}
