/** The one way to learn what a switch sees, so that discovery, `cabling` and `switch macs` cannot disagree. */
import { parseBridgeFdb, parseLldpctl, parseMacColumns } from '../../formats/mac-tables.ts';
import { formatIpv4 } from '../../model/ipv4.ts';
import { printable } from '../../model/json.ts';
import { invalid, Problem, upstream } from '../../model/problem.ts';
import type { Switch } from '../../model/switch.ts';
import type { PortView } from '../../model/switch-ports.ts';
import { readBridge } from '../../protocols/snmp/bridge.ts';
import { withSnmp } from '../../protocols/snmp/walk.ts';
import type { Kit } from '../interfaces.ts';
import type { SwitchSession } from './ssh.ts';
import { withSwitch } from './ssh.ts';

const SSH_MS = 15_000;
/** An account other than root's has no sbin on its path. */
const PATH = 'PATH=$PATH:/usr/sbin:/sbin';
const TABLE_COMMANDS: Readonly<Record<string, string>> = { sonic: 'show mac', arista: 'show mac address-table' };

async function viewOverSsh({ run, asRoot }: SwitchSession, { system }: Switch): Promise<PortView> {
  const output = async (command: string): Promise<string> => {
    const { status, stdout, stderr } = await run(command);
    if (status === 0) return stdout;
    throw upstream(`\`${command}\` failed: ${printable(stderr || stdout, 200).trim()}`);
  };
  const command = system && TABLE_COMMANDS[system];
  if (command) {
    const learned = parseMacColumns(await output(command));
    return { ports: [...new Set(learned.map(({ port }) => port))], learned, neighbours: [] };
  }
  return {
    learned: parseBridgeFdb(await output(`${PATH} bridge fdb show`)),
    ports: printable(await output('ls /sys/class/net'), 100_000)
      .trim()
      .split(/\s+/),
    neighbours: parseLldpctl((await run(`${PATH} ${asRoot}lldpctl -f keyvalue`)).stdout),
  };
}

/** By SNMP and, if that fails or shows no MAC, by SSH. */
export async function readSwitch(
  { vault, settings }: Pick<Kit, 'vault' | 'settings'>,
  target: Switch,
  signal?: AbortSignal,
): Promise<PortView> {
  const { name, address, host_key, system } = target;
  const { snmp } = vault.unveil(target.access);
  const timeoutMs = settings.discovery.snmp_timeout_ms;
  const ways = [
    snmp &&
      address !== null &&
      (() => withSnmp({ host: formatIpv4(address), access: snmp, timeoutMs, signal }, readBridge)),
    host_key &&
      system !== 'ovs' &&
      (() => withSwitch(vault, target, (session) => viewOverSsh(session, target), { timeoutMs: SSH_MS })),
  ].filter((way) => typeof way === 'function');
  if (ways.length === 0)
    throw invalid(`It needs an address, and SNMP or SSH access. See \`rackwake switch set ${name} --help\`.`);

  const faults: string[] = [];
  let view: PortView | undefined;
  for (const way of ways) {
    try {
      view = await way();
      if (view.learned.length > 0) break;
    } catch (error) {
      if (!(error instanceof Problem) || signal?.aborted) throw error;
      faults.push(error.message);
    }
  }
  if (!view) throw upstream(faults.join(' '));
  return view;
}
