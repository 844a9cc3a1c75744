import { publishToTopic } from '../aws/messenger.js';
import type { Message, Messenger } from '../messenger.js';
import { postWebhook, SEND_TIMEOUT_MS } from '../webhook.js';

async function sendWithSmtp(env: NodeJS.ProcessEnv, address: string, { id, subject, text }: Message): Promise<void> {
  const { MILLRACE_SMTP_URL: url = '', MILLRACE_MAIL_FROM: from } = env;
  if (!/^smtps?:\/\//.test(url) || !URL.canParse(url))
    throw new Error('Set MILLRACE_SMTP_URL to a mail server, as in smtps://user:password@mail.example.com:465.');
  const { createTransport } = await import('nodemailer');
  const timeouts = {
    connectionTimeout: SEND_TIMEOUT_MS,
    greetingTimeout: SEND_TIMEOUT_MS,
    socketTimeout: SEND_TIMEOUT_MS,
  };
  await createTransport({ url, ...timeouts }).sendMail({
    from: from || 'Millrace <millrace@localhost>',
    to: { name: '', address },
    subject,
    text,
    messageId: `<${id}@millrace>`,
    // Keeps out-of-office replies away.
    headers: { 'Auto-Submitted': 'auto-generated' },
  });
}

export function localMessenger(env: NodeJS.ProcessEnv): Messenger {
  return {
    consoleUrl: env.MILLRACE_CONSOLE_URL || undefined,
    mail: (to, message) => sendWithSmtp(env, to, message),
    sns: publishToTopic,
    webhook: postWebhook,
  };
}
