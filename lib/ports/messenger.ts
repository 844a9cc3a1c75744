import type { JsonObject } from '../model/json.js';

export interface Message {
  /** The same for each try, so that a receiver can drop a duplicate. */
  id: string;
  /** One line. */
  subject: string;
  text: string;
  /** The same facts for programs. */
  data: JsonObject;
}

/** Carries notifications out. Each method rejects unless the other side has taken the message. */
export interface Messenger {
  /** Where the console is, for links. */
  consoleUrl: string | undefined;
  mail(address: string, message: Message): Promise<void>;
  sns(topicArn: string, message: Message): Promise<void>;
  webhook(url: string, message: Message): Promise<void>;
}
