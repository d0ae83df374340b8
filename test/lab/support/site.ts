import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../../src/platform/hash.ts';
import { RACKWAKE, run, serve } from '../../support/programs.ts';
import { administratorIn, nodeAt } from './api.ts';
import { provisioningNetwork, SERVE_MACHINES, SERVER_ADDRESS } from './network.ts';

/** Puts an OS image among those that the server of a data folder serves. */
export async function osImage(data) {
  const path = join(data, 'images/os.raw');
  const greeting = `Lab OS ${randomBytes(4).toString('hex')} is up`;
  mkdirSync(join(data, 'images'), { recursive: true });
  await run([join(import.meta.dirname, 'make-os-image'), join(data, 'boot'), path, greeting]);
  const bytes = readFileSync(path);
  return { bytes, greeting, checksum: sha256(bytes), url: `http://${SERVER_ADDRESS}:6388/images/os.raw` };
}

/** One `rackwake serve` on a provisioning network, with both clients pointed at it. */
export async function site(data, settings = {}) {
  const net = await provisioningNetwork();
  const env = {
    RACKWAKE_PXE__KERNEL_APPEND_PARAMS: 'console=ttyS0 quiet',
    RACKWAKE_CONDUCTOR__DEPLOY_CALLBACK_TIMEOUT: '400',
    RACKWAKE_CONDUCTOR__CLEAN_CALLBACK_TIMEOUT: '400',
    ...settings,
  };
  const rackwake = (words, options?) => net.run([...RACKWAKE, ...words.split(' '), '--data', data], options);
  const api = administratorIn(net, data);
  return {
    net,
    rackwake,
    serve: (flags = SERVE_MACHINES) => serve(['--data', data, ...flags], { prefix: net.prefix, env }),
    baremetal: (words) =>
      net.run(['baremetal', ...words.split(' ')], {
        env: { OS_CLIENT_CONFIG_FILE: join(data, 'clouds.yaml'), OS_CLOUD: 'rackwake' },
      }),
    api,
    journal: (node) => nodeAt(api, node).journal(),
  };
}
