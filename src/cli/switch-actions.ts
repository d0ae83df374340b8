import { readSwitchStanzas, writeSwitchStanzas } from '../client/switch-stanzas.ts';
import { groupBy } from '../model/lists.ts';
import { macText } from '../model/mac.ts';
import { parse } from '../model/parse.ts';
import { invalid } from '../model/problem.ts';
import type { ShownSighting } from '../model/sighting.ts';
import { few } from '../model/spelling.ts';
import type { ShownSwitch } from '../model/switch.ts';
import type { PortView } from '../model/switch-ports.ts';
import { readTextFile } from '../platform/reading.ts';
import type { PlanOptions } from './plans.ts';
import type { ClientOptions } from './remote.ts';
import { connect, runPlanAt } from './remote.ts';
import type { FieldOptions } from './switch-fields.ts';
import { fieldsOf } from './switch-fields.ts';
import { confirm, formatTable, printJson, printResult } from './terminal.ts';

type Asking = ClientOptions & { readonly yes?: boolean };
type Listed = Omit<ShownSwitch, 'history'>;

const pathOf = (name: string): string => `/api/switches/${encodeURIComponent(name)}`;
const placeOf = ({ parent, parent_port }: Listed): string => (parent ? `${parent} ${parent_port}` : '-');

async function everySwitch(options: ClientOptions): Promise<Listed[]> {
  return (await (await connect(options)).request<{ switches: Listed[] }>('GET', '/api/switches')).switches;
}

export async function add(name: string, options: ClientOptions & FieldOptions): Promise<void> {
  const fields = await fieldsOf(options);
  const made = await (await connect(options)).request('POST', '/api/switches', { ...fields, name });
  printResult(options, made, `Defined the switch ${name}.`);
}

export async function set(name: string, options: ClientOptions & FieldOptions): Promise<void> {
  const client = await connect(options);
  const fields = await fieldsOf(options, await client.request<ShownSwitch>('GET', pathOf(name)));
  if (Object.keys(fields).length === 0) throw invalid('Say what to change. --help lists the options.');
  printResult(options, await client.request('PATCH', pathOf(name), fields), `Changed the switch ${name}.`);
}

export async function list(options: ClientOptions): Promise<void> {
  const all = await everySwitch(options);
  if (options.json) return printJson(all);
  if (all.length === 0) return console.log('There are no switches. Define one with `rackwake switch add`.');
  const rows = all.map((each) => [
    each.name,
    each.state,
    each.address ?? '-',
    placeOf(each),
    each.mac ?? '-',
    each.serial ?? '-',
  ]);
  console.log(formatTable([['NAME', 'STATE', 'ADDRESS', 'PARENT', 'MAC', 'SERIAL'], ...rows]));
}

export async function show(name: string, options: ClientOptions): Promise<void> {
  const found = await (await connect(options)).request<ShownSwitch>('GET', pathOf(name));
  if (options.json) return printJson(found);
  const { snmp, ssh } = found;
  const facts = {
    Name: found.name,
    Description: found.description,
    State: found.state,
    Error: found.last_error,
    Address: found.address,
    Parent: found.parent && placeOf(found),
    Uplinks: found.uplinks.join(', '),
    MAC: found.mac,
    Serial: found.serial,
    Model: found.model,
    Architecture: found.architecture,
    Platform: found.platform,
    System: found.system,
    SNMP: snmp && `v${snmp.version}${snmp.version === '3' ? ` as ${snmp.username}` : ''}, port ${snmp.port}`,
    SSH: ssh && `as ${ssh.username}, port ${ssh.port}`,
    'Host key': found.host_key,
    Chain: found.chain.join(', '),
  };
  console.log(formatTable(Object.entries(facts).flatMap(([label, value]) => (value ? [[label, value]] : []))));
  console.log(`\n${formatTable(found.history.map(({ at, message }) => [`${at.slice(0, 19)}Z`, message]))}`);
}

export async function macs(name: string, options: ClientOptions): Promise<void> {
  const view = await (await connect(options)).request<PortView>('GET', `${pathOf(name)}/ports`);
  if (options.json) return printJson(view);
  const rows = [
    ...view.learned.map(({ port, mac }) => [port, mac, '']),
    ...view.neighbours.map(({ port, macs, name }) => [port, [...new Set(macs)].join(' '), name ?? '(no name)']),
  ];
  if (rows.length === 0) return console.log(`${name} has ${view.ports.length} interfaces, and sees no MAC.`);
  const { compare } = new Intl.Collator('en', { numeric: true });
  const ordered = [...groupBy(rows, (row) => row.join()).values()].flatMap((same) => same.slice(0, 1));
  console.log(formatTable([['PORT', 'MAC', 'LLDP'], ...ordered.sort((a, b) => compare(a.join(' '), b.join(' ')))]));
}

export async function importStanzas(file: string, options: ClientOptions & PlanOptions): Promise<void> {
  const { switches, skipped } = readSwitchStanzas(await readTextFile(file), file);
  if (skipped.length > 0) console.error(`Left out what is no switch: ${few(skipped, { most: 10 })}.`);
  await runPlanAt('/api/switch-import', { switches }, options);
}

export async function exportStanzas(options: ClientOptions): Promise<void> {
  const stanzas = writeSwitchStanzas(await everySwitch(options));
  printResult(options, { stanzas }, stanzas.trimEnd());
}

export async function approve(name: string, options: Asking & { readonly mac?: string }): Promise<void> {
  const client = await connect(options);
  const wanted = parse(macText.optional(), options.mac, '--mac');
  const { devices } = await client.request<{ devices: ShownSighting[] }>('GET', '/api/discovery');
  const waiting = devices.filter(({ subject, mac }) => subject === name && (wanted ?? mac) === mac);
  const [device, rival] = waiting;
  if (!device) throw invalid(`No such device waits to replace ${name}. See \`rackwake discovery list\`.`);
  if (rival) throw invalid(`Several devices wait: ${waiting.map(({ mac }) => mac).join(', ')}. Choose one with --mac.`);
  const { mac, serial } = device;
  await confirm(
    `Let the device with serial ${serial ?? '(none)'} and MAC ${mac} be ${name}, and have its secrets?`,
    options.yes,
  );
  const approved = await client.request('POST', `${pathOf(name)}/approve`, { mac });
  printResult(
    options,
    approved,
    `Approved. ${name} is configured when it next asks, or at its next boot if it has given up.`,
  );
}

export const configure = (switches: string[], options: ClientOptions & PlanOptions): Promise<void> =>
  runPlanAt('/api/switch-configuration', { switches }, options);

export async function remove(name: string, options: Asking): Promise<void> {
  const client = await connect(options);
  await client.request('GET', pathOf(name));
  await confirm(`Forget the switch ${name}, with the keys and secrets that let us in to it?`, options.yes);
  await client.request('DELETE', pathOf(name));
  printResult(options, { deleted: name }, `Forgot the switch ${name}.`);
}
