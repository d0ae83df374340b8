import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { sha256 } from '../../src/platform/hash.ts';
import { fileServer } from './images.ts';
import { caller, ON_LOOPBACK, standInBootFiles, testServer } from './server.ts';
import { MAC } from './virtual-media.ts';

export const ARCHIVE = gzipSync('stand-in for a root archive');

/** A web server with an image, an installer's three files, and a repository at `/os/`. */
export async function mirror(more = {}) {
  const { url, requests } = await fileServer({
    ...{ '/root.tar.gz': ARCHIVE, '/vmlinuz': 'kernel', '/initrd.img': 'ramdisk', '/stage2.img': 'second stage' },
    '/os': (response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<html>'),
    ...{ '/os/repodata/repomd.xml': '<repomd/>', '/os/images/install.img': 'second stage' },
    ...{ '/os/images/pxeboot/vmlinuz': 'kernel', '/os/images/pxeboot/initrd.img': 'ramdisk' },
    ...more,
  });
  const info = {
    ...{ image_source: `${url}/root.tar.gz`, image_checksum: sha256(ARCHIVE), os_distro: 'rocky', os_version: '9.4' },
    ...{ kernel: `${url}/vmlinuz`, ramdisk: `${url}/initrd.img`, stage2: `${url}/stage2.img` },
  };
  return { url, requests, info };
}

/** The test plays an installer that was started with this command line. */
export async function installerWith(commandLine) {
  const param = (name) => new RegExp(`${name}=(\\S+)`).exec(commandLine)?.[1];
  const get = (url) => caller(url)('GET', '');
  const { body: kickstart } = await get(param('inst.ks'));
  const [, token] = /"agent_token": "([^"]+)"/.exec(kickstart);
  const [url] = /http:[^\s']+\/v1\/heartbeat\/[\w-]+/.exec(kickstart);
  const report = (agent_status, more = {}, method = 'POST', version = '1.72') =>
    caller(url)(method, '', { agent_token: token, agent_status, ...more }, { version });
  return { commandLine, param, get, kickstart, token, report };
}

/** A node of fake hardware that is available as `n`. `info` may be a function of the mirror's URL. */
export async function anacondaBench({ info = {}, files = {}, settings = {}, ...fields } = {}) {
  const server = await testServer({ ...ON_LOOPBACK, 'conductor.automated_clean': false, ...settings });
  const [origin] = server.machineUrls;
  const web = await mirror(files);
  standInBootFiles(server.folder);
  const instance_info = { ...web.info, ...(typeof info === 'function' ? info(web.url) : info) };
  const node = { name: 'n', boot_interface: 'ipxe', deploy_interface: 'anaconda', instance_info, ...fields };
  const { uuid } = await server.enrol(node);
  await server.ok('POST', '/v1/ports', { node_uuid: uuid, address: MAC });
  await server.move('n', 'manage', 'provide');
  const script = async () => (await caller(origin)('GET', `/boot/${MAC}/script.ipxe`)).body;
  const order = (more = {}) => server.call('PUT', '/v1/nodes/n/states/provision', { target: 'active', ...more });
  return {
    ...{ ...server, uuid, origin, web, script, order },
    render: (instance_info = {}) => server.ok('POST', '/api/nodes/n/kickstart/render', { instance_info }),
    async boot(more?) {
      expect(await order(more)).toMatchObject({ status: 202 });
      const isWaiting = async () => {
        const { provision_state, deploy_step, last_error } = await server.node('n');
        return last_error ?? `${provision_state} ${deploy_step.step}`;
      };
      await expect.poll(isWaiting).toBe('wait call-back deploy');
      return installerWith(await script());
    },
  };
}
