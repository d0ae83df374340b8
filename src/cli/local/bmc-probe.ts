import { gzipSync } from 'node:zlib';
import { redfishAccess } from '../../client/redfish-access.ts';
import { integer, parse, portNumber } from '../../model/parse.ts';
import { codeOf, invalid, messageOf, Problem, upstream } from '../../model/problem.ts';
import { replaceFile } from '../../platform/files.ts';
import { IpmiClient } from '../../protocols/ipmi/client.ts';
import type { BmcTarget } from '../../protocols/ipmi/connect.ts';
import { COMMANDS } from '../../protocols/ipmi/message.ts';
import { capture } from '../../protocols/redfish/capture.ts';
import { RedfishClient } from '../../protocols/redfish/client.ts';
import { Machine } from '../../protocols/redfish/machine.ts';
import { survey } from '../../protocols/redfish/survey.ts';
import { bmcPassword, namingOptions } from '../bmc-access.ts';
import type { BmcOptions } from '../bmc-options.ts';
import { printJson } from '../terminal.ts';
import type { Access, Found, IpmiFinding, RedfishFinding } from './bmc-report.ts';
import { formatReport, nodesFor, worked } from './bmc-report.ts';

interface ProbeOptions extends BmcOptions {
  readonly ipmi: boolean;
  readonly ipmiPort: string;
  readonly timeout: string;
  readonly capture?: string;
  readonly json?: boolean;
}

/** A BMC answers IPMI at once or not at all, and most probes of a newer one meet the second. */
const IPMI_MS = 5000;

const OWN_OPTIONS = { ipmi_address: 'the address', ipmi_port: '--ipmi-port' };

function orError<T>(finding: Promise<T>): Promise<Found<T>> {
  return finding.catch((error: unknown) => {
    if (!(error instanceof Problem)) throw error;
    return { error: namingOptions(error.message, OWN_OPTIONS) };
  });
}

async function askRedfish(machine: Machine): Promise<RedfishFinding> {
  const version = (await machine.root()).text('RedfishVersion') ?? null;
  const systems = [];
  for (const { path } of await machine.all(await machine.systemLinks()))
    systems.push(await survey(new Machine(machine.client, machine.options, path)));
  if (systems.length === 0) throw machine.lacks('any system');
  return { version, systems };
}

async function askIpmi(target: BmcTarget, timeoutMs: number): Promise<IpmiFinding> {
  if (Buffer.byteLength(target.username) > 16 || Buffer.byteLength(target.password) > 20)
    throw invalid('IPMI carries a user name of at most 16 bytes, and a password of at most 20.');
  const client = new IpmiClient(target);
  try {
    const id = await client.call(COMMANDS.getDeviceId, Buffer.alloc(0), { timeoutMs });
    const [status = 0] = await client.call(COMMANDS.getChassisStatus, Buffer.alloc(0), { timeoutMs });
    if (id.length < 9) throw upstream('The BMC sent a short answer to Get Device ID.');
    const [, , major = 0, minor = 0, version = 0] = id;
    return {
      version: `${version & 15}.${version >> 4}`,
      bmc_version: `${major & 0x7f}.${minor.toString(16).padStart(2, '0')}`,
      manufacturer_id: id.readUIntLE(6, 3),
      power_state: status & 1 ? 'power on' : 'power off',
    };
  } finally {
    await client.close();
  }
}

/** The file is opened first, so that a wrong path shows before minutes of reading. */
async function saveCapture(machine: Machine, password: string, path: string): Promise<void> {
  await replaceFile(path, async (file) => {
    console.error('Reading every resource. A real BMC takes some minutes.');
    const { resources, failures } = await capture(machine, password);
    const text = JSON.stringify(resources);
    await file.writeFile(path.endsWith('.gz') ? gzipSync(text) : text);
    for (const failure of failures) console.error(`Left out: ${failure}`);
    const count = Object.keys(resources).length;
    console.error(`Saved ${count} resources to ${path}. Serial numbers, addresses and user names are still in it.`);
  }).catch((error: unknown) => {
    throw error instanceof Problem ? error : invalid(`Cannot write ${path} (${codeOf(error) ?? messageOf(error)}).`);
  });
}

export async function probe(address: string, options: ProbeOptions): Promise<void> {
  const { url, host, trust, driverInfo } = redfishAccess(address, options);
  const { username } = options;
  const timeoutMs = 1000 * parse(integer(1, 3600), options.timeout, '--timeout');
  const port = parse(portNumber, options.ipmiPort, '--ipmi-port');
  const password = await bmcPassword(options);
  const access: Access = {
    redfish: driverInfo,
    ipmi: { ipmi_address: host, ...(port !== 623 && { ipmi_port: port }), ipmi_username: username },
  };

  const machine = new Machine(new RedfishClient({ url, username, password, authType: 'auto', trust }), { timeoutMs });
  // A session that an interrupted probe left open would count against the BMC's few.
  const leave = (): void => void machine.client.close().finally(() => process.exit(130));
  process.once('SIGINT', leave);
  try {
    const target = { host, port, username, password, privilege: 'ADMINISTRATOR' } as const;
    const [redfish, ipmi] = await Promise.all([
      orError(askRedfish(machine)),
      options.ipmi ? orError(askIpmi(target, Math.min(timeoutMs, IPMI_MS))) : null,
    ]);
    const nodes = nodesFor({ redfish, ipmi }, access);
    const noRedfish = worked(redfish) ? '' : `No Redfish: ${redfish.error}`;
    if (nodes.length === 0) throw upstream(ipmi && !worked(ipmi) ? `${noRedfish}\nNo IPMI: ${ipmi.error}` : noRedfish);
    if (options.json) printJson({ redfish, ipmi, nodes });
    else console.log(formatReport({ redfish, ipmi }, nodes));
    if (options.capture && noRedfish) throw upstream(`Nothing was captured. ${noRedfish}`);
    if (options.capture) await saveCapture(machine, password, options.capture);
  } finally {
    process.off('SIGINT', leave);
    await machine.client.close();
  }
}
