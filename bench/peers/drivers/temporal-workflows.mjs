import { proxyActivities } from '@temporalio/workflow';
import { programs } from './programs.mjs';

export const { chain, dag, fanout } = programs(proxyActivities({ startToCloseTimeout: '1m' }).noop);
