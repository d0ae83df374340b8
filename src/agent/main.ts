/** The agent as the ramdisk runs it. This is the only file that hands it real disks. */
import { readFile } from 'node:fs/promises';
import { ifExists } from '../platform/files.ts';
import { VERSION } from '../platform/installation.ts';
import { AGENT_PORT } from '../protocols/agent/messages.ts';
import { NETWORK_DATA } from '../protocols/agent/virtual-media.ts';
import { runAgent } from './agent.ts';
import { parseCommandLine } from './command-line.ts';
import { PATIENCE } from './download.ts';
import { blockDevices } from './ramdisk/block-devices.ts';
import { addressTowards, configure, connect, physicalNics } from './ramdisk/network.ts';
import { ramdiskSystem } from './ramdisk/system.ts';

const log = (line: string): void => console.log(`rackwake-agent: ${line}`);

const orders = parseCommandLine(await readFile('/proc/cmdline', 'utf8').catch(() => ''));
if (!orders) {
  log('The kernel command line has no ipa-api-url, so this is not an agent ramdisk. Not touching this machine.');
  process.exit(1);
}

log(`Version ${VERSION}, reporting to ${orders.apiUrl}`);
const settings = await ifExists(readFile(NETWORK_DATA, 'utf8'));
await (settings ? configure(JSON.parse(settings), orders.apiUrl, log) : connect(orders.bootMac, log));
await runAgent({
  ...orders,
  macs: physicalNics().map(({ mac }) => mac),
  host: await addressTowards(orders.apiUrl),
  port: AGENT_PORT,
  sessionFile: '/run/rackwake-session',
  disks: blockDevices(orders),
  system: ramdiskSystem(orders),
  patience: PATIENCE,
  signal: new AbortController().signal,
  log,
});
