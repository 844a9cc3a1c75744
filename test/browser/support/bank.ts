import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { engineWith } from '../../support/engine.js';
import { folderWith } from '../../support/files.js';
import { serveEngine } from '../../support/server.js';

/** A served project whose jobs note their work in a journal, and wait or fail until the test lets them pass. */
export async function serveBank() {
  const folder = folderWith();
  const engine = await engineWith(`
    const folder = ${JSON.stringify(folder)};
    const note = (work) => fs.appendFileSync(folder + '/journal', work + '\\n');
    const allowed = (name) => fs.existsSync(folder + '/' + name);
    async function until(name, ctx) {
      while (!allowed(name)) {
        ctx.signal.throwIfAborted();
        await new Promise((resolve) => setTimeout(resolve, 20));
      }
    }

    export const settle = flow('settle', {
      params: z.object({ date: z.iso.date(), accounts: z.int().default(3) }),
      identity: ['date'],
    });
    const tariff = settle.job('tariff', { run: () => (note('tariff'), { feeCents: 1500 }) });
    const charge = settle.fanOut('charge', {
      after: { tariff },
      split: (ctx) => Array.from({ length: ctx.params.accounts }, (_, at) => ({ id: 'A' + at, holder: at === 777 ? '김민준' : 'Holder ' + at })),
      id: (account) => account.id,
      labels: ({ holder }) => ({ holder }),
      each: (account, ctx) => {
        ctx.log('Charging ' + account.holder);
        if (account.id === 'A777' && !allowed('funds')) throw new JobError('InsufficientFunds', 'The balance is 3.20');
        note(account.id);
        return 1500;
      },
    });
    settle.job('report', { after: { charge }, run: () => note('report') });

    export const close = flow('close');
    const prepare = close.job('prepare', { run: (ctx) => (note('prepare'), fs.writeFileSync(ctx.workspace + '/books.csv', 'a,b'), { books: 2 }) });
    const post = close.job('post', { after: { prepare }, run: async (ctx) => {
      ctx.log('Waiting for the ledger');
      await until('ledger', ctx);
      ctx.log('Posted');
      note('post');
    } });
    close.job('announce', { after: { post }, run: () => note('announce') });

    export const accrue = flow('accrue');
    accrue.fanOut('interest', { workers: 1, split: () => [1, 2], each: (_, ctx) => (ctx.log('Asking for the rate'), until('rate', ctx)) });

    export const load = flow('load');
    load.chunks('rows', { size: 2, skipLimit: 1, read: () => [1, 2, 3], write: () => {}, process: (row) => {
      if (row === 2) throw new JobError('BadRow', 'The row has no amount');
      return row;
    } });`);
  const journal = join(folder, 'journal');
  return {
    ...(await serveEngine(engine)),
    allow: (name: string) => writeFileSync(join(folder, name), ''),
    journal: () => (existsSync(journal) ? readFileSync(journal, 'utf8').trim().split('\n') : []),
  };
}
