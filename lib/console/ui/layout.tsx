import { type ReactNode, useEffect, useId } from 'react';
import { Link } from 'wouter';

interface PageProps {
  title: string;
  /** The pages above this one, outermost first. */
  trail?: [label: string, href: string][];
  badge?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, trail, badge, about, actions, children }: PageProps): ReactNode {
  useEffect(() => {
    document.title = `${title} · Millrace`;
  }, [title]);
  return (
    <>
      <div className="page-head">
        <div>
          {trail && (
            <nav className="trail" aria-label="Breadcrumb">
              {trail.map(([label, href]) => (
                <Link key={href} href={href}>
                  {label}
                </Link>
              ))}
            </nav>
          )}
          <div className="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {about && <p className="muted">{about}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </>
  );
}

interface CardProps {
  title: ReactNode;
  note?: ReactNode;
  actions?: ReactNode;
  className?: string;
  children: ReactNode;
}

export function Card({ title, note, actions, className = '', children }: CardProps): ReactNode {
  const id = useId();
  return (
    <section className={`card ${className}`} aria-labelledby={id}>
      <header>
        <h2 id={id} tabIndex={-1}>
          {title}
        </h2>
        {note && <span className="muted">{note}</span>}
        {actions && <div className="row push">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

/** Named values. One whose value is null, undefined or false is left out. */
export function Facts({ of, className = '' }: { of: Record<string, ReactNode>; className?: string }): ReactNode {
  return (
    <dl className={`facts ${className}`}>
      {Object.entries(of).map(
        ([name, value]) =>
          (value ?? false) !== false && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

interface TabsProps<Key extends string> {
  label: string;
  tabs: [Key, ReactNode][];
  current: Key;
  look?: 'tabs' | 'segments';
  onChange(key: Key): void;
}

export function Tabs<Key extends string>({ label, tabs, current, look = 'tabs', onChange }: TabsProps<Key>): ReactNode {
  return (
    <fieldset className={look} aria-label={label}>
      {tabs.map(([key, text]) => (
        <button key={key} type="button" aria-pressed={key === current} onClick={() => onChange(key)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

/** The part of a panel that scrolls. */
export function Scroller({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section className="panel-body" aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

/** The panel comes after the list that fills it: out of sight on a narrow screen, and many rows away by keyboard. */
export function revealPanel(): void {
  const byKeyboard = document.activeElement?.matches(':focus-visible');
  requestAnimationFrame(() => {
    const panel = document.querySelector('.panel');
    if (matchMedia('(max-width: 1000px)').matches) panel?.scrollIntoView();
    if (byKeyboard) panel?.querySelector('h2')?.focus({ preventScroll: true });
  });
}
