import { resolve } from 'node:path';
import { killRounds } from '../../test/faults/kill-rounds.js';
import { report, scratchFolder } from '../support.js';

const ROUNDS = Number(process.env.ROUNDS ?? 200);
const SEED = Number(process.env.SEED ?? 1);

const { broken, ...tally } = await killRounds(resolve('dist/millrace.js'), scratchFolder(), ROUNDS, SEED);
report({ what: `writes acknowledged over ${ROUNDS} kills`, value: tally.acknowledged, unit: 'writes' });
report({ what: 'runs stored', value: tally.runs, unit: 'runs' });
report({ what: 'fires recorded', value: tally.fires, unit: 'fires' });
report({ what: 'jobs and subtasks that did their work', value: tally.effects, unit: 'effects' });
report({ what: 'jobs and subtasks left in doubt', value: tally.inDoubt, unit: 'jobs' });
report({ what: 'lost, done twice or stuck', value: broken.length, unit: 'cases', target: '0' });
if (broken.length > 0) throw new Error(`With seed ${SEED}:\n${broken.slice(0, 50).join('\n')}`);
