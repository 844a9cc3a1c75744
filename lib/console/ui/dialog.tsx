import { type LucideIcon, X } from 'lucide-react';
import { type ReactNode, useId, useLayoutEffect, useRef, useState } from 'react';
import type { Name } from '../api/call.js';
import { useChange, useMay } from '../api/hooks.js';
import { Refused } from './states.js';

interface DialogProps {
  title: string;
  /** The words on the button that submits. Without them the dialog only informs. */
  submit?: string;
  danger?: boolean | undefined;
  blocked?: boolean;
  onSubmit?(): void;
  onClose(): void;
  children: ReactNode;
}

export function Dialog({ title, submit, danger, blocked, onSubmit, onClose, children }: DialogProps): ReactNode {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it before it is removed gives the focus back.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onCancel={(event) => event.target === dialog.current && onClose()}>
      <form
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          event.stopPropagation();
          if (!blocked) onSubmit?.();
        }}
      >
        <h2 id={id}>{title}</h2>
        <div className="stack">{children}</div>
        <footer className="row">
          <button type="button" className="button" onClick={onClose}>
            {submit ? 'Cancel' : 'Close'}
          </button>
          {submit && (
            <button type="submit" className={`button ${danger ? 'danger' : 'primary'}`} disabled={blocked}>
              {submit}
            </button>
          )}
        </footer>
        <button type="button" className="button quiet icon dismiss" aria-label="Dismiss" onClick={onClose}>
          <X />
        </button>
      </form>
    </dialog>
  );
}

interface ButtonProps {
  /** The operation that it leads to. A role that may not call that finds the button disabled. */
  needs: Name;
  label: string;
  icon?: LucideIcon;
  look?: 'primary' | 'danger' | 'quiet' | undefined;
  busy?: boolean;
  onClick(): void;
}

export function ActionButton({ needs, label, icon: Icon, look, busy, onClick }: ButtonProps): ReactNode {
  const may = useMay(needs);
  return (
    <button
      type="button"
      className={`button ${look ?? ''}`}
      disabled={!may || busy}
      title={may ? undefined : 'Your token’s role does not allow this'}
      onClick={onClick}
    >
      {Icon && <Icon />}
      {label}
    </button>
  );
}

interface ActionProps<Result> extends Omit<ButtonProps, 'onClick' | 'busy'> {
  act(): Promise<Result>;
  done?(result: Result): void;
  /** Asked first, with `children` saying what will happen. Without it, the button acts at once. */
  question?: string;
  danger?: boolean;
  children?: ReactNode;
}

export function Action<Result>({ act, done, question, danger, children, ...button }: ActionProps<Result>): ReactNode {
  const [asking, setAsking] = useState(false);
  const change = useChange(act, (result) => {
    setAsking(false);
    done?.(result);
  });
  const close = (): void => {
    setAsking(false);
    change.reset();
  };
  return (
    <>
      <ActionButton
        {...button}
        busy={change.isPending}
        onClick={() => (question ? setAsking(true) : change.mutate())}
      />
      {(asking || change.error) && (
        <Dialog
          title={question ?? button.label}
          submit={button.label}
          danger={danger}
          blocked={change.isPending}
          onSubmit={change.mutate}
          onClose={close}
        >
          {children}
          <Refused error={change.error} />
        </Dialog>
      )}
    </>
  );
}
