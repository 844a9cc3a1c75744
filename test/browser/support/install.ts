import { ensureChromium } from './chromium.js';

/** Once for the suite, since two installs cannot run side by side. */
export function setup(): void {
  ensureChromium();
}
