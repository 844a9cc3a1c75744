import { Session } from 'node:inspector';
import { TAG_VARIABLE } from '../protocol.js';
import { PROBES, type Probes } from './protocol.js';

const LONGEST_WAIT_MS = 1500;

/**
 * Calls a probe in the thread of the work with this tag. The inspector interrupts even a busy loop, and needs no
 * port. Undefined means that no thread answered: it is between calls, or blocked in a system call.
 */
export function probe(tag: string, name: keyof Probes): Promise<string | undefined> {
  const isWanted = `process.env.${TAG_VARIABLE} === ${JSON.stringify(tag)}`;
  const expression = `${isWanted} ? globalThis[Symbol.for('${PROBES}')]?.${name}() : undefined`;
  const message = JSON.stringify({ id: 1, method: 'Runtime.evaluate', params: { expression } });
  const session = new Session();
  session.connect();
  return new Promise<string | undefined>((resolve) => {
    setTimeout(() => resolve(undefined), LONGEST_WAIT_MS).unref();
    session.on('NodeWorker.attachedToWorker', ({ params: { sessionId } }) =>
      session.post('NodeWorker.sendMessageToWorker', { sessionId, message }),
    );
    session.on('NodeWorker.receivedMessageFromWorker', ({ params }) => {
      const answer: unknown = JSON.parse(params.message).result?.result?.value;
      // A session must not be ended from within one of its own notifications.
      if (typeof answer === 'string') setImmediate(resolve, answer);
    });
    session.post('NodeWorker.enable', { waitForDebuggerOnStart: false });
  }).finally(() => session.disconnect());
}
