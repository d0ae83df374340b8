/** From a cabled rack to one that is ready to deploy. Each chapter uses the API, checks the result, and says what it saw. */
import { move } from '../../../client/journeys.ts';
import type { Drift } from '../../../model/hardware/check.ts';
import type { ShownRollout } from '../../../model/hardware/rollout.ts';
import type { JsonObject } from '../../../model/json.ts';
import { macFromBytes } from '../../../model/mac.ts';
import type { ServerReport } from '../../../model/networks/report.ts';
import type { Outcome, Plan } from '../../../model/plan.ts';
import { upstream } from '../../../model/problem.ts';
import { counted } from '../../../model/spelling.ts';
import type { ShownSwitch } from '../../../model/switch.ts';
import { sleep } from '../../../platform/clock.ts';
import type { SimulatedServer } from '../../../sim/rack.ts';
import type { Room } from './room.ts';
import { PROVISIONING_VLAN } from './room.ts';

const PATIENCE_MS = 300_000;

/** The other hardware types boot from the network. */
const BOOT_FROM_CD: Readonly<Record<string, string>> = {
  idrac: 'idrac-redfish-virtual-media',
  ilo: 'ilo-virtual-media',
  redfish: 'redfish-virtual-media',
};

const PROFILE = {
  name: 'standard',
  params: { 'bios-target-configuration': { QuietBoot: false, PowerProfile: 'Performance' } },
};
const STORAGE = { vlan: 120, ipv4: { subnet: '203.0.113.0/24', range: '203.0.113.10-203.0.113.250' } };
const NETWORKS = {
  zones: ['east'],
  networks: { storage: { zones: { east: STORAGE } } },
  roles: { storage: { networks: ['storage'] } },
};

export const portOf = ({ servers }: Room, server: SimulatedServer): string => `swp${servers.indexOf(server) + 1}`;

export async function until<T>(what: string, look: () => Promise<T | false | undefined>): Promise<T> {
  for (const began = performance.now(); performance.now() - began < PATIENCE_MS; await sleep(100)) {
    const seen = await look();
    if (seen) return seen;
  }
  throw upstream(`The demo gave up waiting for ${what}.`);
}

async function carryOut({ client }: Room, path: string, body: JsonObject): Promise<void> {
  const { digest } = await client.request<Plan>('POST', `${path}/plan`, body);
  const [failed] = (await client.request<Outcome>('POST', `${path}/apply`, { ...body, digest })).failures;
  if (failed) throw upstream(failed.findings.map(({ subject, message }) => `${subject}: ${message}`).join('\n'));
}

export async function declareSite(room: Room): Promise<string> {
  const { core, leaf, servers } = room;
  const nodes = servers.map((server) => ({
    name: server.name,
    driver: server.driver,
    driver_info: server.driverInfo,
    boot_interface: BOOT_FROM_CD[server.driver] ?? 'ipxe',
    inspect_interface: 'agent',
    resource_class: 'general',
    properties: { availability_zone: 'east' },
    switch: 'leaf-1',
    switch_port: portOf(room, server),
    // IPMI has no way to the BIOS.
    profiles: server.driver === 'ipmi' ? [] : [PROFILE.name],
  }));
  const switches = [
    { name: 'core', ...core.definition },
    { name: 'leaf-1', ...leaf.definition, parent: 'core', parent_port: 'swp1', chain: [] },
  ];
  await carryOut(room, '/api/site', { site: { switches, networks: NETWORKS, profiles: [PROFILE], nodes } });
  return `One file: 2 switches, a network, a profile and ${counted(nodes.length, 'server')}, with no MAC in it.`;
}

export async function findSwitch(room: Room): Promise<string> {
  const mac = macFromBytes(Buffer.of(0x52, 0x54, 0, 0xff, 0xff, 1));
  room.core.plug('swp1', mac, PROVISIONING_VLAN);
  await room.introduceSwitch(mac);
  await until(
    'the switch',
    async () => (await room.client.request<ShownSwitch>('GET', '/api/switches/leaf-1')).mac === mac,
  );
  return `${mac} is on port swp1 of core, so it is leaf-1.`;
}

export async function discoverServers(room: Room): Promise<string> {
  const { client, leaf, servers } = room;
  // One more is plugged in where nothing is planned, and stays in the inbox.
  const stray = macFromBytes(Buffer.of(0x52, 0x54, 0, 0xff, 0xff, 2));
  leaf.plug(`swp${servers.length + 2}`, stray, PROVISIONING_VLAN);
  for (const server of servers) leaf.plug(portOf(room, server), server.machine.options.mac, PROVISIONING_VLAN);
  await room.askToBoot(stray);
  await Promise.all(
    servers.map(async ({ name, machine }) => {
      await room.askToBoot(machine.options.mac);
      await until(name, async () => (await client.ports(name))[0]?.address === machine.options.mac);
      const managed = await move(client, await client.node(name), 'manage', () => {});
      await move(client, managed, 'inspect', () => {});
    }),
  );
  return `${counted(servers.length, 'server')} known by the cable, and inspected. One stranger waits in the inbox.`;
}

export async function convergeHardware({ client, servers }: Room): Promise<string> {
  const select = `profile=${PROFILE.name}`;
  const names = servers.filter(({ driver }) => driver !== 'ipmi').map(({ name }) => name);
  if (names.length === 0) return 'Nothing to do: no server of this rack has Redfish.';
  const check = (): Promise<unknown> =>
    Promise.all(names.map((name) => client.request('GET', `/api/nodes/${name}/hardware/check?files=true`)));
  await check();
  const { digest, changes } = await client.request<Plan>(
    'GET',
    `/api/hardware/plan?${new URLSearchParams({ select })}`,
  );
  const { uuid } = await client.request<ShownRollout>('POST', '/api/hardware/rollouts', {
    select: [select],
    digest,
    canary: 0,
  });
  await until(
    'the rollout',
    async () => (await client.request<ShownRollout>('GET', `/api/hardware/rollouts/${uuid}`)).state !== 'running',
  );
  await check();
  const { nodes } = await client.request<Drift>('GET', `/api/hardware/drift?${new URLSearchParams({ select })}`);
  if (nodes.in_step !== names.length)
    throw upstream(`Only ${nodes.in_step} of ${names.length} servers match their profile.`);
  return `${counted(changes.length, 'BIOS setting')} changed on ${counted(names.length, 'server')}, and read back.`;
}

export async function applyNetworks(room: Room): Promise<string> {
  const tags = room.servers.map(({ name, machine }) => ({ server: name, nic: machine.options.mac, tag: 'storage' }));
  const role = { kind: 'role', role: 'storage', servers: tags.map(({ server }) => server) };
  const tasks: JsonObject[] = [{ kind: 'tag', tags }, role, { kind: 'vnics' }];
  for (const task of tasks) await carryOut(room, '/api/networking', { task });
  const { servers } = await room.client.request<{ servers: ServerReport[] }>('GET', '/api/networking/servers');
  return `${counted(servers.flatMap(({ vnics }) => vnics).length, 'VNIC')} on VLAN ${STORAGE.vlan}, each with its address, for the config drives.`;
}
