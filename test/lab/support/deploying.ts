import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { run } from '../../support/programs.ts';
import { dataFolderWith } from './boot-files.ts';
import { BMC, MAC, virtualMachine } from './machine.ts';
import { SERVER_ADDRESS } from './network.ts';
import { site } from './site.ts';

export const MAKE_DISK_IMAGE = join(import.meta.dirname, 'make-disk-image');

/** A server and a QEMU machine, enrolled as `vm`, that is deployed without being cleaned first. */
export async function deployable(bootFiles, hardware, fields = {}, settings = {}) {
  const data = dataFolderWith(bootFiles);
  const images = join(data, 'images');
  mkdirSync(images, { recursive: true });
  const lab = await site(data, {
    RACKWAKE_CONDUCTOR__AUTOMATED_CLEAN: 'false',
    RACKWAKE_CONDUCTOR__DEPLOY_CALLBACK_TIMEOUT: '900',
    ...settings,
  });
  await lab.serve();
  const machine = await virtualMachine(lab.net, hardware);

  const { auth } = parse(readFileSync(join(data, 'clouds.yaml'), 'utf8')).clouds.rackwake;
  const curl = ['curl', '-sS', '--fail-with-body', '-u', `${auth.username}:${auth.password}`];
  async function api(method, path, body?) {
    const request = ['-H', 'x-openstack-ironic-api-version: latest', '-X', method, auth.endpoint + path];
    const answer = await lab.net.run([...curl, ...request, ...(body ? ['--json', JSON.stringify(body)] : [])]);
    return answer && JSON.parse(answer);
  }
  const driver_info = Object.fromEntries(
    Object.entries({ address: '127.0.0.1', ...BMC }).map(([key, value]) => [`ipmi_${key}`, value]),
  );
  const properties = { capabilities: `boot_mode:${hardware.firmware}` };
  const { uuid } = await api('POST', '/v1/nodes', { name: 'vm', driver: 'ipmi', driver_info, properties, ...fields });
  await api('POST', '/v1/ports', { node_uuid: uuid, address: MAC });

  return {
    ...lab,
    data,
    images,
    machine,
    api,
    /** Saves a file, and returns its path. */
    file(name, content) {
      writeFileSync(join(data, name), content);
      return join(data, name);
    },
    /** `rackwake node deploy` with an image of the server's own, which is copied there if `from` is given. */
    async deploy(name, flags, from?) {
      if (from) copyFileSync(from, join(images, name));
      const [checksum] = (await run(['sha256sum', join(images, name)])).split(' ');
      const url = `http://${SERVER_ADDRESS}:6388/images/${name}`;
      await lab.rackwake(`node deploy vm --yes --image ${url} --checksum ${checksum} ${flags}`.trim());
    },
  };
}
