/** The demo's machine room: an ordinary server, two simulated switches and a simulated rack, all on loopback. */
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { request } from 'node:http';
import { join } from 'node:path';
import { ALL_BOOT_FILES, ALL_MEDIA_FILES } from '../../../artifacts/boot-files.ts';
import { Client } from '../../../client/client.ts';
import { findConnection } from '../../../client/connection.ts';
import { formatIpv4, parseIpv4 } from '../../../model/ipv4.ts';
import type { Mac } from '../../../model/mac.ts';
import { answerDhcp } from '../../../netboot/dhcp.ts';
import { Traffic } from '../../../netboot/traffic.ts';
import type { DataFolder } from '../../../platform/data-folder.ts';
import { dataFolder } from '../../../platform/data-folder.ts';
import { createLog } from '../../../platform/log.ts';
import { resolveSettings } from '../../../platform/settings-sources.ts';
import type { DhcpPacket } from '../../../protocols/dhcp/packet.ts';
import { OPTION } from '../../../protocols/dhcp/packet.ts';
import { words } from '../../../protocols/numbers.ts';
import type { Server } from '../../../server/server.ts';
import { startServer } from '../../../server/server.ts';
import type { SimulatedServer } from '../../../sim/rack.ts';
import { startRack } from '../../../sim/rack.ts';
import { findmeDocument } from '../../../sim/switch/findme.ts';
import { SimulatedSwitch } from '../../../sim/switch/switch.ts';

export const PROVISIONING_VLAN = 10;

const BMCS = ['ipmi', 'dell', 'hpe', 'lenovo', 'supermicro', 'fujitsu', 'ipmi', 'generic'] as const;

const SETTINGS = {
  'api.port': 0,
  'netboot.interfaces': '127.0.0.1',
  'netboot.http_port': 0,
  'pxe.tftp_port': 0,
  // No socket is opened for DHCP, which would need root.
  'dhcp.enabled': false,
  'subnet:demo.cidr': '127.0.0.0/8',
  'subnet:demo.range': '127.77.1.1-127.77.1.254',
  'vlans.provisioning': PROVISIONING_VLAN,
  // Simulated hardware takes a moment where real hardware takes minutes.
  'discovery.round_seconds': 1,
  'conductor.boot_patience': 3,
  'redfish.settle_timeout': 20,
};

const UEFI_FIRMWARE: [number, Buffer][] = [
  [OPTION.vendorClass, Buffer.from('PXEClient:Arch:00007')],
  [OPTION.architecture, Buffer.of(0, 7)],
];

export interface Room {
  readonly server: Server;
  readonly client: Client;
  readonly core: SimulatedSwitch;
  readonly leaf: SimulatedSwitch;
  readonly servers: readonly SimulatedServer[];
  /** A machine's firmware asks to boot, by a packet that is handed to the DHCP server's own code. */
  askToBoot(mac: Mac): Promise<unknown>;
  /** A new switch takes a lease in the same way, and asks over HTTP who it is. */
  introduceSwitch(mac: Mac): Promise<void>;
  close(): Promise<void>;
}

/** Nothing tells it that its machines are simulated. */
async function startOnLoopback(folder: DataFolder): Promise<Server> {
  await mkdir(folder.boot, { recursive: true });
  for (const name of [...ALL_BOOT_FILES, ...ALL_MEDIA_FILES])
    await writeFile(
      join(folder.boot, name),
      `A stand-in for ${name}: simulated machines fetch it but do not run it.\n`,
    );
  const given = Object.entries(SETTINGS).map(([name, value]) => {
    const [section = '', key = ''] = name.split('.');
    return { section, key, value: String(value), origin: 'the demo' };
  });
  return startServer({ settings: resolveSettings(given).settings, folder, log: createLog('error') });
}

export async function openRoom(scratch: string, count: number): Promise<Room> {
  const folder = dataFolder(join(scratch, 'data'));
  const server = await startOnLoopback(folder);
  const {
    services,
    machineUrls: [origin = ''],
  } = server;
  const rack = await startRack({ folder: join(scratch, 'rack'), count, bmcs: BMCS, bootUrl: `${origin}/boot.ipxe` });
  const core = await SimulatedSwitch.start({ address: '127.77.0.1' });
  const leaf = await SimulatedSwitch.start({
    address: '127.77.0.2',
    ports: Array.from({ length: count + 4 }, (_, at) => `swp${at + 1}`),
  });
  const traffic = new Traffic(services.store, services.log);
  const site = { services, traffic, address: parseIpv4('127.0.0.1') ?? 0, httpOrigin: origin };
  const unset = {
    transaction: 1,
    broadcast: false,
    clientAddress: 0,
    yourAddress: 0,
    nextServer: 0,
    relayAddress: 0,
    bootFile: '',
  };
  const dhcp = (
    type: DhcpPacket['type'],
    mac: Mac,
    options: [number, Buffer][] = [],
  ): Promise<DhcpPacket | undefined> => answerDhcp(site, { ...unset, type, mac, options: new Map(options) });
  return {
    server,
    core,
    leaf,
    servers: rack.servers,
    client: new Client(await findConnection({ data: folder.root, url: server.url }, {})),
    askToBoot: (mac) => dhcp('discover', mac, UEFI_FIRMWARE),
    async introduceSwitch(mac): Promise<void> {
      const { yourAddress = 0 } = (await dhcp('discover', mac)) ?? {};
      await dhcp('request', mac, [[OPTION.requestedAddress, words(yourAddress)]]);
      const address = formatIpv4(yourAddress);
      const asking = request(`${origin}/ztp/findme`, { method: 'POST', localAddress: address, agent: false });
      const [response] = await once(asking.end(findmeDocument({ address, mac, serial: 'SIMLEAF1' })), 'response');
      response.resume();
    },
    async close(): Promise<void> {
      await traffic.flush();
      await server.close();
      await Promise.all([rack.close(), core.close(), leaf.close()]);
    },
  };
}
