import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { token } from './api/call.js';
import { queries } from './api/hooks.js';
import { App } from './shell/app.js';

/** A sign-in link carries its token in the fragment, which no server sees. It must not stay in the history. */
function signInFromLink(): void {
  const given = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!given) return;
  history.replaceState(null, '', location.pathname + location.search);
  token.set(given);
}

let signedIn = token.get();
token.subscribe(() => {
  if (token.get() !== signedIn) queries.clear();
  signedIn = token.get();
});
addEventListener('hashchange', signInFromLink);
signInFromLink();

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
);
