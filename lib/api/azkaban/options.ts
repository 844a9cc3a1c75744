import { splitAddresses } from '../../azkaban/files/flow-settings.js';
import { invalid } from '../../model/errors.js';
import type { FlowGraph, JobNode } from '../../model/graph.js';
import type { JsonObject } from '../../model/json.js';
import { channelOf, mergeNotify } from '../../model/recipients.js';
import { NODE_PARAMETER } from '../../model/run-settings.js';
import type { Notify, Overlap, RunPolicy, SlaRule } from '../../model/schedule-spec.js';
import { FAILURE_ACTIONS, type FailureAction } from '../../model/status.js';
import { idOf } from './flows.js';
import { type Params, readFlag } from './params.js';

/* The options that executeFlow and both kinds of schedule share. */

export interface ExecutionOptions extends RunPolicy {
  params?: JsonObject | undefined;
  failureAction?: FailureAction | undefined;
  disabled?: string[] | undefined;
}

const OVERLAPS: Record<string, Overlap> = {
  skip: 'skip',
  ignore: 'allow',
  concurrent: 'allow',
  pipeline: 'pipeline',
  queue: 'queue',
};

function readDisabled(text = '[]'): string[] {
  const refuse = (): never => {
    throw invalid(`Parameter 'disabled' must be a JSON list of job names, or of {"id": ..., "children": [...]}.`);
  };
  const names = (list: unknown, prefix: string): string[] =>
    (Array.isArray(list) ? list : refuse()).flatMap((item) => {
      if (typeof item === 'string') return prefix + item.normalize('NFC');
      return typeof item?.id === 'string' ? names(item.children ?? [], `${prefix}${item.id}:`) : refuse();
    });
  try {
    return names(JSON.parse(text), '');
  } catch {
    return refuse();
  }
}

function readParameters(params: Params, graph: FlowGraph): JsonObject {
  const overrides = params.group('flowOverride');
  const scoped = params.group('runtimeProperty').map(([path, value]): [string, string] => {
    const name = `runtimeProperty[${path}]`;
    const [, node, key] = NODE_PARAMETER.exec(name) ?? [];
    if (!node || !key) throw invalid(`Parameter '${name}' must be written runtimeProperty[job][key].`);
    if (node !== 'ROOT') graph.named(node);
    else if (overrides.length > 0) throw invalid('Give flowOverride or runtimeProperty[ROOT], not both.');
    return [node === 'ROOT' ? key : name, value];
  });
  return Object.fromEntries([...overrides, ...scoped]);
}

function readAddresses(params: Params, name: string): string[] {
  const addresses = splitAddresses(params.optional(name) ?? '');
  const wrong = addresses.find((address) => channelOf(address) !== 'mail');
  if (wrong) throw invalid(`'${wrong}' in ${name} is not an e-mail address.`);
  return addresses;
}

/** A list that is left unset follows the flow's files, through later uploads too. */
function readNotify(params: Params): Notify {
  const [failure, success] = ['failureEmails', 'successEmails'].map((name) =>
    params.flag(`${name}Override`) ? readAddresses(params, name) : undefined,
  );
  const first = params.flag('notifyFailureFirst') ?? true;
  // With both flags off, Azkaban still mails at the end, and a failure must not pass in silence.
  const last = params.flag('notifyFailureLast') !== false || !first;
  return { firstFailure: first ? failure : [], failure: last ? failure : [], success };
}

/** Each is `job,rule,hh:mm,mail,kill`, with no job for the whole flow. */
export function readSla(params: Params, group: string): SlaRule[] {
  const to = readAddresses(params, 'slaEmails');
  return params.group(group).map(([key, text]) => {
    const subject = `${group}[${key}]`;
    const [job, rule = '', time = '', mail = '', kill, ...rest] = text.split(',').map((part) => part.trim());
    const [, hours, minutes] = /^(\d{1,4}):(\d{1,4})$/.exec(time) ?? [];
    if (!hours || kill === undefined || rest.length > 0)
      throw invalid(`${subject} is '${text}', but must be like 'job,FINISH,01:30,true,false'.`);
    const actions = {
      alert: readFlag(mail, `The mail flag of ${subject}`),
      kill: readFlag(kill, `The kill flag of ${subject}`),
    };
    if (!actions.alert && !actions.kill) throw invalid(`${subject} must mail, kill or both.`);
    const within = (Number(hours) * 60 + Number(minutes)) * 60_000;
    const must = rule.toUpperCase() === 'SUCCESS' ? 'succeed' : 'finish';
    return { job: job || undefined, within, must, ...actions, to: to.length > 0 ? to : undefined };
  });
}

export function readOptions(params: Params, graph: FlowGraph): ExecutionOptions {
  const overlap = params.choice('concurrentOption', OVERLAPS) ?? 'skip';
  const pipelineLevel =
    overlap === 'pipeline' ? params.choice('pipelineLevel', { 1: 1, 2: 2, 3: 3 } as const) : undefined;
  if (overlap === 'pipeline' && !pipelineLevel)
    throw invalid("concurrentOption=pipeline needs a 'pipelineLevel' of 1, 2 or 3.");
  const sla = readSla(params, 'slaSettings');
  return {
    params: readParameters(params, graph),
    failureAction: params.choice(
      'failureAction',
      Object.fromEntries(FAILURE_ACTIONS.map((action) => [action, action])),
    ),
    disabled: readDisabled(params.optional('disabled')),
    overlap,
    pipelineLevel,
    notify: readNotify(params),
    sla: sla.length > 0 ? sla : undefined,
  };
}

function nestDisabled(nodes: readonly JobNode[], disabled: readonly string[]): unknown[] {
  return nodes.flatMap((node): unknown[] => {
    if (disabled.includes(node.name)) return [idOf(node)];
    const children = nestDisabled(node.members, disabled);
    return children.length > 0 ? [{ id: idOf(node), children }] : [];
  });
}

/** The options in Azkaban's words. flowInfo and fetchSchedule each name some of them in their own way. */
export function describeOptions(options: ExecutionOptions, graph: FlowGraph) {
  const { params = {}, overlap = 'allow', notify: own } = options;
  const { firstFailure = [], failure = [], success = [] } = mergeNotify(graph.spec.notify, own) ?? {};
  const flowParameters = Object.entries(params).filter(([name]) => !NODE_PARAMETER.test(name));
  const runtimeProperties = new Map<string, JsonObject>();
  for (const [name, value] of Object.entries(params)) {
    const [, node, key = ''] = NODE_PARAMETER.exec(name) ?? [];
    if (node) runtimeProperties.set(node, { ...runtimeProperties.get(node), [key]: value });
  }
  const mailsOf = (list: string[]): string[] => list.filter((recipient) => channelOf(recipient) === 'mail');
  return {
    failureAction: options.failureAction ?? graph.spec.failureAction ?? 'finishCurrent',
    concurrentOption: overlap === 'allow' ? 'ignore' : overlap,
    pipelineLevel: options.pipelineLevel ?? null,
    flowParameters: Object.fromEntries(flowParameters),
    runtimeProperties: Object.fromEntries(runtimeProperties),
    disabled: nestDisabled(graph.topLevel, options.disabled ?? []),
    failureEmails: mailsOf([...new Set([...firstFailure, ...failure])]),
    successEmails: mailsOf(success),
    failureEmailsOverride: Boolean(own?.failure && own.firstFailure),
    successEmailsOverride: Boolean(own?.success),
    notifyFailureFirst: own?.firstFailure?.length !== 0,
    notifyFailureLast: own?.failure?.length !== 0,
  };
}
