import { type ReactNode, useEffect, useState } from 'react';
import { ApiError, call, session, token } from '../api/call.js';
import { useChange } from '../api/hooks.js';
import { TextField } from '../ui/form.js';
import { Notice } from '../ui/states.js';

async function check(typed: string): Promise<string> {
  const bearer = typed.trim();
  if (bearer === '') throw new ApiError(400, 'InvalidInput', 'Paste a token.');
  if (/[^ -~]/.test(bearer)) throw new ApiError(400, 'InvalidInput', 'This holds characters that no token has.');
  await call('whoami', {}, { bearer });
  session.refused = false;
  return bearer;
}

export function SignIn(): ReactNode {
  const [typed, setTyped] = useState('');
  const signIn = useChange(check, token.set);
  useEffect(() => {
    document.title = 'Sign in · Millrace';
  }, []);
  return (
    <main className="sign-in">
      <form
        className="card"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate(typed);
        }}
      >
        <span className="brand">Millrace</span>
        <h1>Sign in</h1>
        {session.refused && (
          <Notice tone="warn">The server did not accept the token. It may have expired or been revoked.</Notice>
        )}
        <TextField label="Token" type="password" value={typed} onChange={setTyped} error={signIn.error?.message} />
        <button type="submit" className="button primary" disabled={signIn.isPending}>
          Sign in
        </button>
        <p className="muted">
          <code>millrace serve</code> prints a link that signs you in. An admin can make you a token on the Tokens page.
        </p>
      </form>
    </main>
  );
}
