import { Check, Copy } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { count, inline, saveFile } from './format.js';

export function CopyButton({ text, label }: { text: string; label: string }): ReactNode {
  const [copied, setCopied] = useState(false);
  // Browsers give no clipboard to a page on plain HTTP, except on this machine.
  if (!navigator.clipboard) return null;
  return (
    <button
      type="button"
      className="button quiet icon"
      aria-label={label}
      title={label}
      onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}
      onBlur={() => setCopied(false)}
    >
      {copied ? <Check /> : <Copy />}
    </button>
  );
}

export function Pairs({
  of,
  most = Number.POSITIVE_INFINITY,
}: {
  of: Record<string, unknown>;
  most?: number;
}): ReactNode {
  const pairs = Object.entries(of);

  return (
    <span className="pairs">
      {pairs.slice(0, most).map(([name, value]) => (
        <span key={name} className="chip" title={`${name}=${inline(value)}`}>
          <span className="muted">{name}</span> {inline(value)}
        </span>
      ))}
      {pairs.length > most && <span className="muted">+{pairs.length - most}</span>}
    </span>
  );
}

const MOST_SHOWN = 100_000;

export function Code({ text }: { text: string }): ReactNode {
  return (
    <pre className="code">
      {text.slice(0, MOST_SHOWN)}
      {text.length > MOST_SHOWN && (
        <button type="button" className="button" onClick={() => saveFile('output.txt', [text])}>
          Download all {count(text.length)} characters
        </button>
      )}
    </pre>
  );
}

export function Json({ value }: { value: unknown }): ReactNode {
  return <Code text={JSON.stringify(value, null, 2)} />;
}

export function Failure({ error }: { error: { code: string; message: string; stack?: string } }): ReactNode {
  return (
    <div className="failure">
      <strong>{error.code}</strong> {error.message}
      {error.stack && (
        <details>
          <summary>Stack</summary>
          <Code text={error.stack} />
        </details>
      )}
    </div>
  );
}
