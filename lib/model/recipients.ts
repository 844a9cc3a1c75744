import type { Notify } from './schedule-spec.js';

export type Channel = 'mail' | 'webhook' | 'sns' | 'secret';

const FORMS: [Channel, RegExp][] = [
  ['secret', /^secret:[A-Za-z_]\w*$/],
  ['sns', /^arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]{1,256}(\.fifo)?$/],
  ['webhook', /^https?:\/\/\S+$/i],
  ['mail', /^[^\s\p{Cc}@<>()[\],;:"\\]+@[\p{L}\p{N}_.-]+$/u],
];

/** How a recipient is reached, or undefined if it is none. */
export function channelOf(recipient: string): Channel | undefined {
  const channel = FORMS.find(([, form]) => form.test(recipient))?.[0];
  return channel === 'webhook' && !URL.canParse(recipient) ? undefined : channel;
}

/** A recipient as it may be shown: a webhook's path and query are often all that guards it. */
export function maskRecipient(recipient: string): string {
  if (channelOf(recipient) !== 'webhook') return recipient;
  const { origin, href } = new URL(recipient);
  return href === `${origin}/` ? recipient : `${origin}/***`;
}

/** Each list of a launch or schedule replaces the flow's. */
export function mergeNotify(flow: Notify | undefined, own: Notify | undefined): Notify | undefined {
  return flow && own ? { ...flow, ...Object.fromEntries(Object.entries(own).filter(([, to]) => to)) } : (own ?? flow);
}

export function toldOfMisses(notify: Notify | undefined): string[] {
  return notify?.missed ?? (notify?.failure?.length ? notify.failure : (notify?.firstFailure ?? []));
}

/** The secrets that the recipients in a flow's or a schedule's options name. */
export function recipientSecrets(options: unknown): string[] {
  return [...JSON.stringify(options).matchAll(/"secret:([A-Za-z_]\w*)"/g)].map(([, name]) => name as string);
}
