import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ApiNode } from '../../../client/client.ts';
import { findConnection } from '../../../client/connection.ts';
import type { Deployment } from '../../../client/journeys.ts';
import { deployNode, makeAvailable, retryNode } from '../../../client/journeys.ts';
import { integer, parse } from '../../../model/parse.ts';
import { upstream } from '../../../model/problem.ts';
import { MiB } from '../../../model/size.ts';
import { counted } from '../../../model/spelling.ts';
import { formatDuration } from '../../../model/time.ts';
import { OWN_CLOUD } from '../../../platform/data-folder.ts';
import { sha256 } from '../../../platform/hash.ts';
import type { SimulatedServer } from '../../../sim/rack.ts';
import { diskHolds, sampleImage } from '../../../sim/rack.ts';
import { formatExplanation } from '../../explain.ts';
import { onBoard } from '../../many.ts';
import { paint } from '../../terminal.ts';
import { scratchFolder } from '../scratch.ts';
import { exitOnSignal } from '../signals.ts';
import {
  applyNetworks,
  convergeHardware,
  declareSite,
  discoverServers,
  findSwitch,
  portOf,
  until,
} from './chapters.ts';
import type { Room } from './room.ts';
import { openRoom, PROVISIONING_VLAN } from './room.ts';

const WRONG_VLAN = 20;
/** The config drive is one more entry in the partition table. */
const BOOT_SECTOR = 512;

const CHAPTERS = {
  'Site declared': declareSite,
  'Switch found': findSwitch,
  'Servers discovered': discoverServers,
  'Hardware converged': convergeHardware,
  'Networks applied': applyNetworks,
};

const say = (title: string, text: string): void => console.log(`${paint('bold', title.padEnd(19))} ${text}`);

function moveToVlan(room: Room, server: SimulatedServer, vlan: number): void {
  room.leaf.unplug(portOf(room, server));
  room.leaf.plug(portOf(room, server), server.machine.options.mac, vlan);
  server.machine.reachesServer = vlan === PROVISIONING_VLAN;
}

/** Once it is cleaned, its switch port is put on another VLAN. Its deploy is aborted when Rackwake has found that out. */
async function deployWithFault(room: Room, victim: SimulatedServer, deployment: Deployment): Promise<void> {
  const { client } = room;
  const available = await makeAvailable(client, await client.node(victim.name), () => {});
  moveToVlan(room, victim, WRONG_VLAN);
  const ended = deployNode(client, available, deployment, () => {}).catch(() => {});
  await until('the fault to be found', async () => (await client.explain(victim.name)).cause === 'wrong-vlan');
  await client.provision(victim.name, 'abort');
  await ended;
}

async function verified({ disk, machine }: SimulatedServer, node: ApiNode, image: Buffer): Promise<ApiNode> {
  if (!(await diskHolds(disk, image, BOOT_SECTOR))) throw upstream('Its disk does not hold the image.');
  if (machine.running !== 'disk') throw upstream('It is not running from its disk.');
  return node;
}

async function suggestions({ server }: Room, { name, driverInfo }: SimulatedServer): Promise<string> {
  const { root, clouds } = server.services.folder;
  const { username, password } = await findConnection({ data: root }, {});
  const rackwake = process.argv[1]?.endsWith('.js') ? `node ${process.argv[1]}` : 'rackwake';
  return `
The port is back on VLAN ${PROVISIONING_VLAN}, and ${name} waits for your retry. The rack stays up until you press Ctrl-C.

  ${server.url}/ui/   Log in as ${username} with the password ${password}

Or in another terminal:

  export RACKWAKE_DATA=${root}
  ${rackwake} node list
  ${rackwake} explain ${name}
  ${rackwake} node retry ${name}
  OS_CLIENT_CONFIG_FILE=${clouds} OS_CLOUD=${OWN_CLOUD} baremetal node list
  ipmitool -I lanplus -H 127.0.0.1 -p ${driverInfo.ipmi_port} -U ${driverInfo.ipmi_username} -P ${driverInfo.ipmi_password} power status`;
}

export async function demo(options: { readonly nodes: string; readonly exit?: boolean }): Promise<void> {
  const count = parse(integer(1, 200), options.nodes, '--nodes');
  const began = performance.now();
  exitOnSignal();
  const room = await openRoom(await scratchFolder('demo'), count);
  const { client, servers, server } = room;
  try {
    const image = sampleImage(8 * MiB);
    await writeFile(join(server.services.folder.images, 'sample.raw'), image);
    const url = `${server.machineUrls[0]}/images/sample.raw`;
    const deploymentOf = (hostname: string): Deployment => ({
      url,
      checksum: sha256(image),
      configdrive: { meta_data: { hostname } },
    });

    console.log(
      `A simulated rack on loopback: IPMI, Redfish and SNMP, real boot scripts and CDs, and the real agent writing to disk files.\n`,
    );
    for (const [title, chapter] of Object.entries(CHAPTERS)) say(title, await chapter(room));

    const victim = servers.findLast(({ driver }) => driver === 'ipmi') as SimulatedServer;
    const others = new Map(servers.filter((each) => each !== victim).map((each) => [each.name as string | null, each]));
    say('Deploying', `Somebody has moved the switch port of ${victim.name}.`);
    const [{ ended, failures }] = await Promise.all([
      onBoard(
        (await client.nodes()).filter(({ name }) => others.has(name)),
        async (node, watch) => {
          const own = others.get(node.name) as SimulatedServer;
          return verified(own, await deployNode(client, node, deploymentOf(own.name), watch), image);
        },
        process.stdout,
      ),
      deployWithFault(room, victim, deploymentOf(victim.name)),
    ]);
    if (failures.length > 0)
      throw upstream(failures.map(({ subject, message }) => `${subject}: ${message}`).join('\n'));
    say('OS deployed', `${counted(ended.length, 'disk')} compared with the image.`);
    say(
      'Fault explained',
      `rackwake explain ${victim.name}\n\n${formatExplanation(victim.name, await client.explain(victim.name))}\n`,
    );

    moveToVlan(room, victim, PROVISIONING_VLAN);
    if (options.exit) {
      ended.push(
        await verified(victim, await retryNode(client, await client.node(victim.name), false, () => {}), image),
      );
      say(
        'Fault mended',
        `The port is back on VLAN ${PROVISIONING_VLAN}, and the retry has deployed ${victim.name}.\n`,
      );
    }
    console.log(
      paint(
        'green',
        `${ended.length} of ${count} nodes are active, with their disks verified, after ${formatDuration(performance.now() - began)}.`,
      ),
    );
    if (!options.exit) return console.log(await suggestions(room, victim));
  } catch (error) {
    await room.close();
    throw error;
  }
  await room.close();
}
