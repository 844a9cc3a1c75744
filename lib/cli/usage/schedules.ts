import { type Command, InvalidArgumentError, Option } from 'commander';
import { FAILURE_ACTIONS } from '../../model/status.js';
import { type AddCommands, collect, collectPairs, define, defineGroup, withPaging } from './define.js';

const schedules = (): Promise<typeof import('../commands/schedules.js')> => import('../commands/schedules.js');
const backfills = (): Promise<typeof import('../commands/backfills.js')> => import('../commands/backfills.js');
const calendars = (): Promise<typeof import('../commands/calendars.js')> => import('../commands/calendars.js');

function choice(flags: string, description: string, choices: readonly string[]): Option {
  return new Option(flags, description).choices(choices);
}

/** Reads `[job=]duration[,succeed][,kill]`. */
function collectSla(text: string, earlier: object[] = []): object[] {
  const at = text.lastIndexOf('=');
  const [within, ...words] = text
    .slice(at + 1)
    .split(',')
    .map((part) => part.trim());
  if (words.some((word) => word !== 'kill' && word !== 'succeed'))
    throw new InvalidArgumentError('Write it as [job=]duration[,succeed][,kill].');
  const job = at < 0 ? undefined : text.slice(0, at);
  const must = words.includes('succeed') ? 'succeed' : undefined;
  return [...earlier, { job, within, must, kill: words.includes('kill') || undefined }];
}

/** The options that a launch shares with a schedule. */
export function withPolicyOptions(command: Command): Command {
  const overlaps = ['skip', 'allow', 'queue', 'replace', 'pipeline'];
  return command
    .addOption(choice('--overlap <rule>', 'what happens while another run of the flow is unfinished', overlaps))
    .addOption(choice('--pipeline-level <level>', 'how closely a pipeline follows', ['1', '2', '3']))
    .option('--notify <recipient>', 'an address, webhook or SNS topic to tell of a failure; repeat for more', collect)
    .option('--notify-first-failure <recipient>', 'one to tell as soon as a job has failed', collect)
    .option('--notify-success <recipient>', 'one to tell of success', collect)
    .option('--notify-missed <recipient>', 'one to tell of a missed fire, deadline or SLA', collect)
    .option('--sla <rule>', 'as in 2h, or charge=30m,kill, or 4h,succeed; repeat for more', collectSla);
}

function withTimes(command: Command): Command {
  return command
    .option('--cron <expression>', "Quartz's six or seven fields, or Unix's five")
    .option('--every <period>', 'as in 15m, 1d or "1 month"')
    .option('--at <time>', 'one time, as in 2027-03-01T02:00')
    .option('--timezone <zone>', 'an IANA zone (default: UTC)')
    .option('--start <time>', 'no fire before this date or time')
    .option('--end <time>', 'no fire after this date or time')
    .option('--calendar <name>', 'fire only on the working days of this calendar')
    .addOption(choice('--on-holiday <rule>', 'skip a fire on a day off, or move it on', ['skip', 'next']));
}

function addSchedule(program: Command): void {
  const group = defineGroup(program, 'schedule', 'list, change, pause and preview schedules', [
    'schedule list',
    'schedule set bank settle nightly --cron "0 0 2 ? * *" --timezone Asia/Seoul',
  ]);
  const onOne = (verb: string, description: string, more = ''): Command =>
    define(group, `${verb} <project> <flow> [name]`, description, [`schedule ${verb} bank settle nightly${more}`]);

  withPaging(
    define(
      group,
      'list [project] [flow]',
      'list schedules with their next fires',
      ['schedule list', 'schedule list bank'],
      { isDefault: true },
    ),
  ).action(async (project, flow, options) => (await schedules()).list(project, flow, options));

  const set = withTimes(
    define(group, 'set <project> <flow> <name>', 'create a schedule, or change the given options and keep the others', [
      'schedule set bank settle nightly --cron "0 0 2 ? * *" --param "date={scheduled-1d:yyyy-MM-dd}"',
      'schedule set bank settle nightly --deadline 06:00 --notify ops@example.com --unset end',
    ]),
  )
    .option(
      '--after <flow>',
      'a flow, or project/flow, that must have succeeded for the date; repeat for more',
      collect,
    )
    .option('-p, --param <name=value>', 'a parameter; repeat for more', collectPairs)
    .addOption(choice('--failure-action <action>', 'what a failed job does to the rest', FAILURE_ACTIONS))
    .option('--disable <job>', 'skip a job; repeat for more', collect)
    .addOption(choice('--catch-up <rule>', 'which fires of an outage still run', ['none', 'latest', 'all']))
    .option('--deadline <time>', 'alert unless it has succeeded by this time of day, or after this long');
  withPolicyOptions(set)
    .option('--unset <option>', 'drop an option, such as end or params; repeat for more', collect)
    .action(async (project, flow, name, options) => (await schedules()).set({ project, flow, name }, options));

  for (const [verb, description] of [
    ['show', 'show a schedule and its options'],
    ['pause', 'stop a schedule from firing; the time paused is not caught up'],
    ['resume', 'resume a paused schedule'],
    ['delete', "delete a schedule that the project's code does not declare"],
  ] as const)
    onOne(verb, description).action(async (project, flow, name, options) =>
      (await schedules()).act(verb, { project, flow, name }, options),
    );

  withPaging(onOne('fires', 'list what became of each fire, newest first', ' --limit 50')).action(
    async (project, flow, name, options) => (await schedules()).fires({ project, flow, name }, options),
  );

  withTimes(
    define(group, 'preview [expression]', 'say what a schedule means and when it would fire', [
      'schedule preview "0 0 2 LW * ?" --timezone Asia/Seoul',
      'schedule preview --every 1d --start 2027-03-01T02:00 --calendar krx',
    ]),
  )
    .option('--count <count>', 'how many fires to list')
    .option('--since <time>', 'list those after this time (default: now)')
    .action(async (expression, options) => (await schedules()).preview(expression, options));
}

function addBackfill(program: Command): void {
  const examples = [
    'backfill bank settle nightly --from 2027-01-01 --to 2027-01-31 --dry-run',
    'backfill bank settle nightly --from 2027-01-01 --to 2027-01-31 --concurrency 4',
  ];
  const group = defineGroup(program, 'backfill', "run a schedule's fires over a range of the past", examples);
  define(group, 'start <project> <flow> [schedule]', 'start a backfill and follow it to its end', examples, {
    isDefault: true,
  })
    .requiredOption('--from <time>', "the first date or time, in the schedule's zone")
    .requiredOption('--to <time>', 'the last date or time')
    .addOption(
      choice('--include <fires>', 'those with no run, also those that failed, or all (default: missing)', [
        'missing',
        'failed',
        'all',
      ]),
    )
    .option('--concurrency <count>', 'how many runs at once (default: 1)')
    .option('--dry-run', 'show what would run, and start nothing')
    .option('--detach', 'leave it to the server, and do not wait')
    .action(async (project, flow, name, options) => (await backfills()).start({ project, flow, name }, options));
  withPaging(define(group, 'list <project>', "list a project's backfills", ['backfill list bank'])).action(
    async (project, options) => (await backfills()).list(project, options),
  );
  define(group, 'resume <backfill>', 'follow a backfill to its end, carrying it on if it was interrupted', [
    'backfill resume BACKFILL',
  ]).action(async (id, options) => (await backfills()).resume(id, options));
  define(group, 'cancel <backfill>', 'launch no more of its runs', ['backfill cancel BACKFILL']).action(
    async (id, options) => (await backfills()).cancel(id, options),
  );
}

function addCalendar(program: Command): void {
  const examples = [
    'calendar set krx --holiday 2027-01-01 --file holidays.txt',
    'calendar set gulf --working-days sun,mon,tue,wed,thu',
  ];
  const group = defineGroup(program, 'calendar', 'list and change business calendars', examples);
  define(group, 'list', 'list the calendars', ['calendar list'], { isDefault: true }).action(async (options) =>
    (await calendars()).list(options),
  );
  define(group, 'set <name>', 'create a calendar, or add to one', examples)
    .option('--working-days <days>', 'the weekdays that are worked (default: mon,tue,wed,thu,fri)')
    .option('--holiday <date>', 'add a holiday; repeat for more', collect)
    .option('--file <path>', 'add the holidays of a file that has one date on each line')
    .option('--extra-day <date>', 'add a date that is worked although its weekday is not; repeat for more', collect)
    .option('--remove <date>', 'take a holiday or extra day off; repeat for more', collect)
    .action(async (name, options) => (await calendars()).set(name, options));
  define(group, 'delete <name>', 'delete a calendar that no schedule names', ['calendar delete krx']).action(
    async (name, options) => (await calendars()).remove(name, options),
  );
}

export const scheduleCommands: AddCommands = (program) => {
  addSchedule(program);
  addBackfill(program);
  addCalendar(program);
  withPaging(
    define(program, 'notifications <project>', 'list notifications and how their delivery stands', [
      'notifications bank',
    ]),
  ).action(async (project, options) => (await import('../commands/notifications.js')).notifications(project, options));
};
