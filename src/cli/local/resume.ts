import { existsSync } from 'node:fs';
import { Client } from '../../client/client.ts';
import { findConnection } from '../../client/connection.ts';
import { printable } from '../../model/json.ts';
import { conflict, invalid } from '../../model/problem.ts';
import type { Outlook, PendingRun, PendingStep, Resolve } from '../../model/resumption.ts';
import { parseUuid } from '../../model/uuid.ts';
import { outlookOf, resume } from '../../site/resume.ts';
import { InUse } from '../../store/location.ts';
import { openExistingStore } from '../../store/open.ts';
import { confirm, paint, printJson } from '../terminal.ts';
import type { DatabaseOptions } from './holdings.ts';
import { findHoldings } from './holdings.ts';

interface ResumeOptions extends DatabaseOptions {
  readonly url?: string;
  readonly abandon?: readonly string[];
  readonly abandonAll?: boolean;
  readonly forgetPower?: boolean;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

/** The database, or a server that has it open. */
interface Paused {
  outlook(): Promise<Outlook>;
  resume(resolve: Resolve): Promise<{ abandoned: string[] }>;
  close?(): Promise<void>;
}

async function throughServer(options: Pick<ResumeOptions, 'url' | 'data'>, env: NodeJS.ProcessEnv): Promise<Paused> {
  const client = new Client(await findConnection(options, env));
  return {
    outlook: () => client.request('GET', '/api/resume'),
    resume: (resolve) => client.request('POST', '/api/resume', resolve),
  };
}

async function reach(options: ResumeOptions): Promise<Paused> {
  const { RACKWAKE_URL, OS_CLOUD, ...env } = process.env;
  const namesDatabase = options.data ?? options.database ?? options.config;
  if (options.url || ((RACKWAKE_URL || OS_CLOUD) && !namesDatabase)) return throughServer(options, process.env);
  const { database, folder } = await findHoldings(options);
  try {
    const store = await openExistingStore(database);
    return {
      outlook: () => outlookOf(store.read),
      resume: (resolve) => resume(store, resolve),
      close: () => store.close(),
    };
  } catch (error) {
    if (!(error instanceof InUse)) throw error;
    if (existsSync(folder.clouds)) return throughServer({ data: folder.root }, env);
    throw conflict(`A server has ${database} open. Name it with --url, or stop it and run this again.`);
  }
}

const isNamed = (run: PendingRun, ident: string): boolean =>
  run.node_name === ident || run.node_uuid === parseUuid(ident);

function describe(outlook: Outlook, options: ResumeOptions, stream: NodeJS.WriteStream): string {
  const { runs, allocations, power_states: power, available_nodes } = outlook;
  const stepLine = ({ title, risk }: PendingStep, prefix = ''): string => {
    const mark = risk ? paint(risk === 'destructive' ? 'red' : 'yellow', `  [${risk}]`, stream) : '';
    return `    ${prefix}${printable(title)}${mark}`;
  };
  const runLines = (run: PendingRun): string[] => {
    const head = `  ${printable(run.node_name ?? run.node_uuid)}, in "${run.provision_state}"`;
    if (options.abandonAll || options.abandon?.some((ident) => isNamed(run, ident)))
      return [`${head}: abandoned. No step runs, and it goes into maintenance.`];
    return [
      `${head}, goes on with:`,
      ...run.steps.map((step) => stepLine(step)),
      ...run.cleanup.map((step) => stepLine(step, 'After a failure: ')),
    ];
  };
  return [
    outlook.paused,
    '',
    `Runs: ${runs.length || 'none'}`,
    ...runs.flatMap(runLines),
    `Pending allocations: ${allocations.length || 'none'}`,
    ...allocations.map(({ uuid, name, resource_class }) =>
      printable(`  ${name ?? uuid}: ${options.abandonAll ? 'abandoned' : `takes a node of class ${resource_class}`}`),
    ),
    options.forgetPower
      ? 'Power: the recorded states are forgotten, and each machine is taken as it is found.'
      : `Power: ${power.on} recorded as on and ${power.off} as off. Power sync will put machines back into those states.`,
    `Available nodes: ${available_nodes}. One that was deployed after the backup can be given out again.`,
    '',
    ...(runs.length > 0 && !options.abandonAll
      ? ['To give up runs instead, add --abandon NODE or --abandon-all.']
      : []),
    ...(options.forgetPower ? [] : ["To leave every machine's power as it is, add --forget-power."]),
  ].join('\n');
}

async function decide(paused: Paused, outlook: Outlook, options: ResumeOptions): Promise<string[] | undefined> {
  const { abandon = [], abandonAll = false, forgetPower = false, json, yes, dryRun } = options;
  const stranger = abandon.find((ident) => !outlook.runs.some((run) => isNamed(run, ident)));
  if (stranger !== undefined)
    throw invalid(`No run of a node "${printable(stranger)}" is pending. Nothing was changed.`);
  // Standard output is the JSON's, but nobody is asked without being shown.
  const stream = json ? process.stderr : process.stdout;
  if (!json || !(yes || dryRun)) stream.write(`${describe(outlook, options, stream)}\n`);
  if (dryRun) return undefined;
  await confirm('Resume?', yes);
  const resolve = { digest: outlook.digest, abandon, abandon_all: abandonAll, forget_power: forgetPower };
  return (await paused.resume(resolve)).abandoned;
}

export async function resumeCommand(options: ResumeOptions): Promise<void> {
  const paused = await reach(options);
  try {
    const outlook = await paused.outlook();
    const abandoned = outlook.paused ? await decide(paused, outlook, options) : undefined;
    if (options.json) printJson({ ...outlook, resumed: abandoned !== undefined, abandoned: abandoned ?? [] });
    else if (abandoned) console.log('Resumed.');
    else console.log(outlook.paused ? 'Still paused.' : 'The database is not paused.');
  } finally {
    await paused.close?.();
  }
}
