import { nativePath } from '../client/api.ts';
import { readMachineSheet } from '../client/machine-sheet.ts';
import type { CableFinding } from '../model/cabling-report.ts';
import type { JsonObject } from '../model/json.ts';
import { printable } from '../model/json.ts';
import { groupBy } from '../model/lists.ts';
import type { ShownSighting } from '../model/sighting.ts';
import { readTextFile } from '../platform/reading.ts';
import { passwordIn } from './bmc-access.ts';
import type { PlanOptions } from './plans.ts';
import type { ClientOptions } from './remote.ts';
import { connect, runPlanAt } from './remote.ts';
import { given } from './switch-fields.ts';
import { formatTable, printJson, printResult } from './terminal.ts';

type Planning<Keys extends string> = ClientOptions &
  PlanOptions &
  Partial<Record<Keys | 'username' | 'passwordFile', string>>;

const loginOf = async ({ username, passwordFile }: Planning<never>): Promise<JsonObject> =>
  given({ bmc_username: username, bmc_password: passwordFile && (await passwordIn(passwordFile)) });

export async function expectNode(
  name: string,
  options: Planning<'switch' | 'port' | 'ip' | 'serial' | 'bmcSwitch' | 'bmcPort' | 'bmcMac' | 'driver'>,
): Promise<void> {
  const { driver, serial, port, ip: address, bmcSwitch: bmc_switch, bmcPort: bmc_port, bmcMac: bmc_mac } = options;
  const fields = given({ name, driver, serial, switch: options.switch, port, address, bmc_switch, bmc_port, bmc_mac });
  await runPlanAt('/api/node-import', { machines: [{ ...fields, ...(await loginOf(options)) }] }, options);
}

export async function importSheet(file: string, options: Planning<'driver'>): Promise<void> {
  const defaults = given({ driver: options.driver, ...(await loginOf(options)) });
  const { machines, ignored } = readMachineSheet(await readTextFile(file), file, defaults);
  if (ignored.length > 0) console.error(`Left out the columns: ${printable(ignored.join(', '), 500)}.`);
  await runPlanAt('/api/node-import', { machines }, options);
}

export async function replace(
  node: string,
  options: Planning<'bmc' | 'fingerprint'> & { mac?: string[] },
): Promise<void> {
  const macs = options.mac?.map((pair) => given({ old: /^(.*)=/.exec(pair)?.[1], new: pair.replace(/^.*=/, '') }));
  const body = given({
    macs,
    bmc_address: options.bmc,
    bmc_fingerprint: options.fingerprint,
    ...(await loginOf(options)),
  });
  await runPlanAt(`${nativePath(node)}/replacement`, body, options);
}

export async function list(options: ClientOptions): Promise<void> {
  const { devices } = await (await connect(options)).request<{ devices: ShownSighting[] }>('GET', '/api/discovery');
  if (options.json) return printJson(devices);
  if (devices.length === 0) return console.log('No device is unmatched.');
  const rows = devices.map(({ mac, kind, address, serial, status, reason }) => [
    mac,
    kind,
    address ?? '-',
    serial ?? '-',
    status,
    reason ?? '',
  ]);
  console.log(formatTable([['MAC', 'KIND', 'ADDRESS', 'SERIAL', 'STATUS', 'WHY'], ...rows]));
}

export async function forget(mac: string, options: ClientOptions): Promise<void> {
  await (await connect(options)).request('DELETE', `/api/discovery/${encodeURIComponent(mac)}`);
  printResult(options, { forgotten: mac }, `Forgot ${mac}.`);
}

/** Ends with status 1 if a cable is miswired or cannot be checked. */
export async function cabling(options: ClientOptions & { readonly all?: boolean }): Promise<void> {
  const { cables } = await (await connect(options)).request<{ cables: CableFinding[] }>('GET', '/api/cabling');
  if (cables.some(({ status }) => status === 'miswired' || status === 'unknown')) process.exitCode = 1;
  if (options.json) return printJson(cables);
  if (cables.length === 0)
    return console.log('No cable is planned. See `rackwake switch add` and `rackwake node expect`.');
  const rows = cables
    .filter(({ status }) => options.all || status !== 'ok')
    .map((cable) => [cable.switch, cable.port, cable.planned ?? '-', cable.status, cable.detail ?? '']);
  if (rows.length > 0) console.log(`${formatTable([['SWITCH', 'PORT', 'PLANNED', 'STATUS', 'DETAIL'], ...rows])}\n`);
  console.log(
    `${[...groupBy(cables, ({ status }) => status)].map(([status, same]) => `${same.length} ${status}`).join(', ')}.`,
  );
}
