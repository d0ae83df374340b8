/** One server, and simulated machines that boot from it over loopback. They are enrolled and manageable. */
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ALL_BOOT_FILES } from '../src/artifacts/boot-files.ts';
import type { JsonObject } from '../src/model/json.ts';
import { MiB } from '../src/model/size.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { sha256 } from '../src/platform/hash.ts';
import { mapBounded } from '../src/platform/parallel.ts';
import { sampleImage } from '../src/sim/rack.ts';
import { call } from './load.ts';
import type { Running } from './support.ts';
import { compiled, freePort, scratch, serve } from './support.ts';

const CLIENTS = 64;

export interface Floor {
  readonly server: Running;
  readonly data: string;
  readonly names: readonly string[];
  /** Sends a verb to every machine and waits until all rest. Returns how long each request took, and who failed. */
  move(verb: string): Promise<{ waits: number[]; failures: string[] }>;
  /** How many machines run from a disk that holds the image. */
  deployed(): Promise<number>;
  close(): Promise<unknown>;
}

export async function openFloor(count: number, env: NodeJS.ProcessEnv = {}): Promise<Floor> {
  const folder = dataFolder(scratch());
  for (const each of [folder.boot, folder.images]) mkdirSync(each);
  for (const name of ALL_BOOT_FILES) writeFileSync(join(folder.boot, name), randomBytes(MiB));
  const [image, imageFile] = [sampleImage(2 * MiB), join(folder.images, 'os.raw')];
  writeFileSync(imageFile, image);

  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const server = await serve(folder.root, ['--interface', '127.0.0.1'], {
    RACKWAKE_NETBOOT__HTTP_PORT: String(port),
    RACKWAKE_PXE__TFTP_PORT: '0',
    RACKWAKE_DHCP__ENABLED: 'false',
    ...env,
  });
  const rack = fork(await compiled('machines'), [scratch(), String(count), `${origin}/boot.ipxe`]);
  const [machines] = (await once(rack, 'message')) as [{ name: string; mac: string; driver_info: JsonObject }[]];
  const names = machines.map(({ name }) => name);
  const instance_info = { image_source: `${origin}/images/os.raw`, image_checksum: sha256(image) };

  async function move(verb: string): ReturnType<Floor['move']> {
    // An undeploy forgets the image.
    const patch = [{ op: 'add', path: '/instance_info', value: instance_info }];
    if (verb === 'active')
      await mapBounded(names, CLIENTS, (name) => call(server.url, 'PATCH', `/v1/nodes/${name}`, patch));
    const waits = await mapBounded(names, CLIENTS, async (name) => {
      const began = performance.now();
      await call(server.url, 'PUT', `/v1/nodes/${name}/states/provision`, { target: verb });
      return performance.now() - began;
    });
    for (const path = '/v1/nodes?driver=ipmi&fields=name,target_provision_state,last_error'; ; await sleep(1000)) {
      const nodes = (await call(server.url, 'GET', path)).nodes as JsonObject[];
      assert.equal(nodes.length, count);
      if (nodes.some((node) => node.target_provision_state && !node.last_error)) continue;
      return { waits, failures: nodes.flatMap(({ name, last_error }) => (last_error ? `${name}: ${last_error}` : [])) };
    }
  }

  await mapBounded(machines, CLIENTS, async ({ mac, ...node }) => {
    const { uuid } = await call(server.url, 'POST', '/v1/nodes', { ...node, driver: 'ipmi' });
    await call(server.url, 'POST', '/v1/ports', { node_uuid: uuid, address: mac });
  });
  assert.deepEqual((await move('manage')).failures, []);
  return {
    server,
    data: folder.root,
    names,
    move,
    async deployed(): Promise<number> {
      rack.send(imageFile);
      return (await once(rack, 'message'))[0];
    },
    close(): Promise<unknown> {
      rack.disconnect();
      return server.stop();
    },
  };
}
