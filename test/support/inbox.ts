import { once } from 'node:events';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { onTestFinished } from 'vitest';

/** A real mail server on loopback, for the length of a test. It turns away the addresses in `refused`. */
export async function startInbox() {
  const mails = [];
  const refused = new Set<string>();
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    closeTimeout: 10,
    onRcptTo: ({ address }, _session, done) =>
      done(refused.has(address) ? Object.assign(new Error('Try later'), { responseCode: 451 }) : undefined),
    async onData(stream, { envelope }, done) {
      mails.push({ ...(await simpleParser(stream)), envelope: envelope.rcptTo.map(({ address }) => address) });
      done();
    },
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => new Promise((resolve) => server.close(resolve)));
  return { mails, refused, env: { MILLRACE_SMTP_URL: `smtp://127.0.0.1:${server.server.address().port}` } };
}
