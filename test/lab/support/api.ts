/** A server in a network namespace is out of the test's own reach, so curl calls it from in there. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { IPMI_INFO, MAC } from './machine.ts';

/** Gives a function that returns an answer's JSON, and rejects with the text of a refusal. `flags` are for curl. */
export function apiIn(net, { url = 'http://127.0.0.1:6385', version = 'latest', flags = [] } = {}) {
  const headers = ['-H', `x-openstack-ironic-api-version: ${version}`];
  const curl = ['curl', '-sS', '--fail-with-body', '--noproxy', '*', ...headers, ...flags];
  return async (method, path, body?) => {
    const answer = await net.run([
      ...curl,
      '-X',
      method,
      url + path,
      ...(body ? ['--json', JSON.stringify(body)] : []),
    ]);
    return JSON.parse(answer || 'null');
  };
}

/** Likewise, with the login that the server of a data folder has made for its administrator. */
export const administratorIn = (net, data) => (method, path, body?) => {
  const { auth, cacert } = parse(readFileSync(join(data, 'clouds.yaml'), 'utf8')).clouds.rackwake;
  const flags = ['-u', `${auth.username}:${auth.password}`, ...(cacert ? ['--cacert', cacert] : [])];
  return apiIn(net, { url: auth.endpoint, flags })(method, path, body);
};

const isBusy = ({ provision_state, target_power_state }) =>
  /ing$|wait/.test(provision_state) || target_power_state !== null;

/** Works one node through such a function. */
export function nodeAt(call, name = 'vm') {
  const show = () => call('GET', `/v1/nodes/${name}`);
  /** Returns the node once it is at rest. */
  async function settled() {
    await expect.poll(async () => isBusy(await show()), { timeout: 800_000, interval: 500 }).toBe(false);
    return show();
  }
  return {
    show,
    settled,
    /** As the QEMU machine behind `ipmi_sim`, unless `fields` say otherwise. */
    async enrol(firmware, fields = {}) {
      const { uuid } = await call('POST', '/v1/nodes', {
        ...{ name, driver: 'ipmi', ...fields },
        driver_info: { ...(fields.driver === 'redfish' ? {} : IPMI_INFO), ...fields.driver_info },
        properties: { capabilities: `boot_mode:${firmware}`, ...fields.properties },
      });
      await call('POST', '/v1/ports', { node_uuid: uuid, address: MAC });
    },
    move: (target, more = {}) => call('PUT', `/v1/nodes/${name}/states/provision`, { target, ...more }).then(settled),
    journal: async () =>
      (await call('GET', `/api/nodes/${name}/journal`)).entries.map(({ message }) => message).join('\n'),
  };
}
