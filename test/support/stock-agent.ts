/** A stand-in for a machine that boots ironic-python-agent. It does no work, and is strict wherever that agent's source is. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { packLogs } from '../../src/formats/log-archive.ts';
import { selfSign } from '../../src/formats/x509.ts';
import { SimulatedBmc } from '../../src/sim/bmc.ts';
import { followScript } from '../../src/sim/ipxe.ts';
import { agentReport, BOOT_MAC } from './inspection.ts';
import { caller } from './server.ts';

const DAY_MS = 86_400_000;

export const stockStep = (step, priority, more = {}) => ({
  step,
  priority,
  interface: 'deploy',
  reboot_requested: false,
  abortable: true,
  ...more,
});

const RAID = { interface: 'raid' };
const STEPS = {
  clean: [
    stockStep('erase_devices', 10),
    stockStep('erase_devices_metadata', 99),
    stockStep('create_configuration', 0, RAID),
    stockStep('delete_configuration', 0, RAID),
  ],
  deploy: [stockStep('write_image', 0), stockStep('inject_files', 0)],
  service: [stockStep('burnin_cpu', 0)],
};

/** Python refuses a call with a keyword missing or unknown. A name that ends in `?` has a default. */
function takes(given, ...names) {
  const unknown = Object.keys(given).find((key) => !names.includes(key) && !names.includes(`${key}?`));
  const missing = names.find((name) => !name.endsWith('?') && !(name in given));
  if (unknown || missing) throw new TypeError(`got an unexpected keyword or lacks one: ${unknown ?? missing}`);
}

class StockMachine {
  on = false;
  boots = 0;
  /** The commands and steps of all its boots, by name, with how each boot ended. */
  story = [];
  /** What it was last given. */
  seen = {};
  /** Anything that would have stopped the real agent. */
  complaints = [];
  #server;
  #api;

  /** `release(boot)` may give a boot its own `version` and `steps`. `fails` and `crashesIn` name steps. `issued` is a CA's certificate for it. */
  constructor(origin, options) {
    this.origin = origin;
    this.options = { clockYearsOff: 0, tls: true, release: () => ({}), logs: () => [], ...options };
    this.#api = caller(origin);
  }

  powerOn(device) {
    this.on = true;
    const boot = device === 'pxe' && ++this.boots;
    if (boot) this.#boot().catch((error) => this.on && boot === this.boots && this.complaints.push(error.message));
  }

  powerOff(how = 'power cut') {
    this.on = false;
    this.story.push(how);
    this.stopListening();
  }

  stopListening() {
    this.#server?.close().closeAllConnections();
  }

  async #lookUp(uuid?) {
    const infiniband = '80:00:02:08:fe:80:00:00:00:00:00:00:7c:fe:90:03:00:29:26:52';
    const query = new URLSearchParams({ addresses: `${BOOT_MAC},${infiniband}`, ...(uuid && { node_uuid: uuid }) });
    const { status, body } = await this.#api('GET', `/v1/lookup?${query}`, undefined, { version: '1.62' });
    if (status !== 200) throw new Error(`lookup: ${status}`);
    return body;
  }

  async #boot() {
    const { clockYearsOff, tls, release } = this.options;
    Object.assign(this, { version: '1.0', steps: STEPS, commands: [], ...release(this.boots) });
    const line = await followScript(`${this.origin}/boot.ipxe`, {
      mac: BOOT_MAC,
      uuid: randomUUID(),
      signal: undefined,
    });
    const callback = /ipa-inspection-callback-url=(\S+)/.exec(line)?.[1];
    let inspected = { status: callback ? 409 : 200, body: {} };
    while (inspected.status === 409) inspected = await caller(callback)('POST', '', agentReport(), { version: '' });
    const { node, config } = await this.#lookUp(inspected.body.uuid);
    if (!(config.agent_token?.length >= 32 && config.heartbeat_timeout > 0))
      throw new Error('no token, so the NICs go down');
    Object.assign(this, { uuid: node.uuid, token: config.agent_token });

    // Its certificate runs from an hour ago for a month, by its own clock.
    const now = Date.now() + clockYearsOff * 365 * DAY_MS;
    this.tls =
      this.options.issued ??
      (tls && selfSign('localhost', ['127.0.0.1'], [new Date(now - DAY_MS / 24), new Date(now + 30 * DAY_MS)]));
    const listener = async (request, response) => {
      const [status, body] = await this.#answer(request);
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body), this.afterAnswer);
      this.afterAnswer = undefined;
    };
    this.#server = tls ? https.createServer(this.tls, listener) : http.createServer(listener);
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.port = this.#server.address().port;
    const { status, fault } = await this.heartbeat();
    if (status !== 202) throw new Error(`heartbeat: ${status} ${fault}`);
  }

  heartbeat(more = {}) {
    const beat = {
      callback_url: `http${this.tls ? 's' : ''}://127.0.0.1:${this.port}`,
      agent_token: this.token,
      agent_version: '11.0.0',
    };
    return this.#api(
      'POST',
      `/v1/heartbeat/${this.uuid}`,
      { ...beat, ...(this.tls && !this.options.issued && { agent_verify_ca: this.tls.cert }), ...more },
      { version: '1.68' },
    );
  }

  async #answer(request) {
    const { pathname, searchParams } = new URL(request.url, 'http://agent');
    const fault = (status, faultstring) => [status, { faultcode: 'Client', faultstring }];
    if (pathname !== '/v1/commands/') return fault(308, 'The path needs its trailing slash');
    if (searchParams.get('agent_token') !== this.token) return fault(401, 'Token invalid.');
    if (request.method === 'GET') return [200, { commands: this.commands }];
    const { name, params } = await json(request);
    if (this.commands.at(-1)?.command_status === 'RUNNING') return fault(409, 'Agent is busy');
    const [extension, command_name] = name.split('.');
    if (extension === 'service' && !this.steps.service) return fault(404, 'Extension with id service not found.');

    const result = {
      id: randomUUID(),
      command_name,
      command_status: 'RUNNING',
      command_result: null,
      command_error: null,
    };
    this.commands.push(result);
    const running = { ...result };
    const ending = this.#run(extension, command_name, params).then(
      (command_result = null) => Object.assign(result, { command_status: 'SUCCEEDED', command_result }),
      (error) =>
        Object.assign(result, {
          command_status: error.status ?? 'FAILED',
          command_error: { type: error.name, code: 500, details: error.message },
        }),
    );
    if (!/^(execute_|install_bootloader|power_off)/.test(command_name)) return [200, await ending];
    void ending.then(() => this.on && this.heartbeat()).catch(() => {});
    return [200, running];
  }

  async #run(kind, name, params) {
    if (name.startsWith('execute_')) return this.#execute(kind, params);
    if (name === `get_${kind}_steps`) {
      takes(params, 'node', 'ports');
      return {
        [`${kind}_steps`]: { GenericHardwareManager: this.steps[kind] },
        hardware_manager_version: { generic: this.version },
      };
    }
    this.story.push(name);
    this.seen[name] = params;
    switch (`${kind}.${name}`) {
      case 'standby.get_partition_uuids':
        takes(params);
        return { 'root uuid': '0x1234abcd' };
      case 'image.install_bootloader':
        return takes(params, 'root_uuid', 'efi_system_part_uuid?', 'prep_boot_part_uuid?', 'target_boot_mode?');
      case 'standby.sync':
        return takes(params);
      case 'standby.power_off':
        this.afterAnswer = () => this.options.ignoresShutdown || this.powerOff('shut down');
        return takes(params);
      case 'log.collect_system_logs':
        takes(params);
        return { system_logs: await packLogs(this.options.logs(this)) };
      case 'system.lockdown':
      case 'rescue.finalize_rescue':
        this.afterAnswer = () => this.stopListening();
        return kind === 'rescue' ? takes(params, 'rescue_password?', 'hashed?') : takes(params);
      default:
        throw new Error(`Unknown command: ${name}`);
    }
  }

  async #execute(kind, params) {
    takes(params, 'step', 'node', 'ports', `${kind}_version?`);
    const { step, node, [`${kind}_version`]: version } = params;
    if (version && !isDeepStrictEqual(version, { generic: this.version }))
      throw Object.assign(new Error('Hardware managers version mismatch'), { status: 'CLEAN_VERSION_MISMATCH' });
    this.story.push(step.step);
    this.seen[step.step] = params;
    if (step.step === this.options.fails) throw new Error('Error performing the step: the disk is on fire');
    if (step.step === this.options.crashesIn) {
      this.commands = [];
      return null;
    }
    let result = null;
    if (step.step === 'write_image') {
      takes(step.args, 'image_info', 'configdrive?');
      const { id, urls, checksum, os_hash_algo, os_hash_value } = step.args.image_info;
      if (!id || !urls?.length || !(checksum || (os_hash_algo && os_hash_value)))
        throw new Error('Image is missing a field');
      // It asks again for the root device hints, and goes by what it is told now.
      this.seen.lookup = await this.#lookUp(node.uuid);
    } else if (step.step === 'create_configuration') result = this.options.builds(node.target_raid_config);
    else if (step.step === 'erase_devices') result = { '/dev/sda': null };
    return { [`${kind}_result`]: result, [`${kind}_step`]: step };
  }
}

/** Enrols such a machine as `n`, behind a simulated BMC, and makes it manageable. */
export async function stockNode(server, options = {}, fields = {}) {
  const machine = new StockMachine(server.machineUrls[0], options);
  const bmc = await SimulatedBmc.start({ username: 'admin', password: 'bmc-secret', chassis: machine });
  onTestFinished(async () => {
    machine.stopListening();
    await bmc.close();
    expect(machine.complaints).toEqual(options.complaints ?? []);
  });
  const login = { ipmi_address: '127.0.0.1', ipmi_port: bmc.port, ipmi_username: 'admin', ipmi_password: 'bmc-secret' };
  const { uuid } = await server.enrol({
    ...{ name: 'n', driver: 'ipmi', inspect_interface: 'agent', rescue_interface: 'agent' },
    ...fields,
    driver_info: { ...login, ...fields.driver_info },
  });
  await server.ok('POST', '/v1/ports', { node_uuid: uuid, address: BOOT_MAC });
  await server.move('n', 'manage');
  return machine;
}
