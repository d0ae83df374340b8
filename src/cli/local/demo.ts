import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ALL_BOOT_FILES, ALL_MEDIA_FILES } from '../../artifacts/boot-files.ts';
import { Client } from '../../client/client.ts';
import { findConnection } from '../../client/connection.ts';
import type { Deployment, Watcher } from '../../client/journeys.ts';
import { addNode, deployNode } from '../../client/journeys.ts';
import { integer, parse } from '../../model/parse.ts';
import { messageOf, upstream } from '../../model/problem.ts';
import { MiB } from '../../model/size.ts';
import { formatDuration } from '../../model/time.ts';
import type { DataFolder } from '../../platform/data-folder.ts';
import { dataFolder, OWN_CLOUD } from '../../platform/data-folder.ts';
import { createLog } from '../../platform/log.ts';
import { resolveSettings } from '../../platform/settings-sources.ts';
import { sha256 } from '../../platform/vault.ts';
import type { Server } from '../../server/server.ts';
import { startServer } from '../../server/server.ts';
import type { SimulatedServer } from '../../sim/rack.ts';
import { diskHolds, sampleImage, startRack } from '../../sim/rack.ts';
import { Board } from '../board.ts';
import { paint } from '../terminal.ts';
import { scratchFolder } from './scratch.ts';
import { exitOnSignal } from './signals.ts';

const BMCS = ['ipmi', 'dell', 'hpe', 'lenovo', 'supermicro', 'fujitsu', 'ipmi', 'generic'] as const;

/** The other hardware types boot from the network. */
const BOOT_FROM_CD: Readonly<Record<string, string>> = {
  idrac: 'idrac-redfish-virtual-media',
  ilo: 'ilo-virtual-media',
  redfish: 'redfish-virtual-media',
};

/** An ordinary server. Nothing tells it that its machines are simulated. */
async function startOnLoopback(folder: DataFolder): Promise<Server> {
  await mkdir(folder.boot, { recursive: true });
  for (const name of [...ALL_BOOT_FILES, ...ALL_MEDIA_FILES])
    await writeFile(
      join(folder.boot, name),
      `A stand-in for ${name}: simulated machines fetch it but do not run it.\n`,
    );
  const values = { 'api.port': '0', 'netboot.interfaces': '127.0.0.1', 'netboot.http_port': '0', 'pxe.tftp_port': '0' };
  const given = Object.entries(values).map(([name, value]) => {
    const [section = '', key = ''] = name.split('.');
    return { section, key, value, origin: 'the demo' };
  });
  return startServer({ settings: resolveSettings(given).settings, folder, log: createLog('error') });
}

/** Returns what went wrong, if anything. */
async function bringUp(
  client: Client,
  server: SimulatedServer,
  deployment: Deployment,
  image: Buffer,
  board: Board,
): Promise<string[]> {
  const { name, driver, driverInfo, machine } = server;
  const boot_interface = BOOT_FROM_CD[driver] ?? 'ipxe';
  const watch: Watcher = ({ kind, message, detail }) =>
    board.show(name, kind === 'state' ? { state: String(detail.to), detail: '' } : { detail: message });
  try {
    const node = await addNode(
      client,
      { node: { name, driver, boot_interface, driver_info: driverInfo }, macs: [machine.options.mac] },
      watch,
    );
    await deployNode(client, node, deployment, watch);
    if (!(await diskHolds(server.disk, image))) throw upstream(`${name}: its disk does not hold the image.`);
    if (machine.running !== 'disk') throw upstream(`${name}: it is not running from its disk.`);
    board.show(name, { state: 'active', detail: `disk verified against the image (${driver}, ${boot_interface})` });
    return [];
  } catch (error) {
    board.show(name, { state: 'failed', detail: messageOf(error) });
    return [messageOf(error)];
  }
}

function suggestions(server: Server, { name, driverInfo }: SimulatedServer, imageUrl: string): string {
  const { root, clouds } = server.services.folder;
  const rackwake = process.argv[1]?.endsWith('.js') ? `node ${process.argv[1]}` : 'rackwake';
  return `
The rack stays up at ${server.url} until you press Ctrl-C. In another terminal, try:

  export RACKWAKE_DATA=${root}
  ${rackwake} node list
  ${rackwake} node show ${name}
  ${rackwake} node undeploy ${name}
  ${rackwake} node deploy ${name} --image ${imageUrl}

With Ironic's client, or straight to a simulated BMC:

  OS_CLIENT_CONFIG_FILE=${clouds} OS_CLOUD=${OWN_CLOUD} baremetal node list
  ipmitool -I lanplus -H 127.0.0.1 -p ${driverInfo.ipmi_port} -U ${driverInfo.ipmi_username} -P ${driverInfo.ipmi_password} power status`;
}

export async function demo(options: { readonly nodes: string; readonly exit?: boolean }): Promise<void> {
  const count = parse(integer(1, 200), options.nodes, '--nodes');
  const began = performance.now();
  exitOnSignal();
  const scratch = await scratchFolder('demo');
  const folder = dataFolder(join(scratch, 'data'));
  const server = await startOnLoopback(folder);
  const [origin] = server.machineUrls;
  const rack = await startRack({ folder: join(scratch, 'rack'), count, bmcs: BMCS, bootUrl: `${origin}/boot.ipxe` });
  const image = sampleImage(8 * MiB);
  await writeFile(join(folder.images, 'sample.raw'), image);
  const deployment = { url: `${origin}/images/sample.raw`, checksum: sha256(image) };

  console.log(
    `Deploying ${count} simulated machines: IPMI and Redfish on loopback, real boot scripts and CDs, and the real agent writing to disk files.\n`,
  );
  const client = new Client(await findConnection({ data: folder.root, url: server.url }, {}));
  const board = new Board(new Map(rack.servers.map(({ name }) => [name, 'enroll'])), process.stdout);
  const failures = (
    await Promise.all(rack.servers.map((each) => bringUp(client, each, deployment, image, board)))
  ).flat();
  const summary = `${count - failures.length} of ${count} nodes are active, with their disks verified, after ${formatDuration(performance.now() - began)}.`;
  console.log(`\n${paint(failures.length > 0 ? 'red' : 'green', summary)}`);

  const [first] = rack.servers;
  if (!options.exit && first) return console.log([...failures, suggestions(server, first, deployment.url)].join('\n'));
  await server.close();
  await rack.close();
  if (failures.length > 0) throw upstream(failures.join('\n'));
}
