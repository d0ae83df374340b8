import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { KNOWN_FILES } from '../src/artifacts/boot-files.ts';
import { parseIp } from '../src/model/ip.ts';
import { startTftp } from '../src/netboot/tftp.ts';
import { Traffic } from '../src/netboot/traffic.ts';
import { readBody, send } from '../src/protocols/http.ts';
import { closeUdp } from '../src/protocols/udp.ts';
import { bootFromDisc } from '../src/sim/cd-boot.ts';
import { caller, ON_LOOPBACK, standInBootFiles, testServer } from './support/server.ts';
import { disklessOn, MAC, mediaBench } from './support/virtual-media.ts';

const OWN = `/boot/${MAC.replaceAll(':', '-')}`;

/** A node of fake hardware that is available as `n`. The test plays its loader. */
async function bench(fields = {}, settings = {}) {
  const server = await testServer({ ...ON_LOOPBACK, 'conductor.automated_clean': false, ...settings });
  const {
    services,
    folder,
    machineUrls: [origin],
  } = server;
  standInBootFiles(folder);
  for (const name of KNOWN_FILES) writeFileSync(join(folder.boot, name), `stand-in for ${name}`);
  const { uuid } = await server.enrol({ name: 'n', boot_interface: 'ipxe', deploy_interface: 'ramdisk', ...fields });
  await server.ok('POST', '/v1/ports', { node_uuid: uuid, address: MAC });
  await disklessOn(server, 'n', fields.instance_info);
  await server.move('n', 'manage', 'provide');

  const tftp = await startTftp(
    services,
    new Traffic(services.store, services.log),
    { address: parseIp('127.0.0.1') },
    origin,
  );
  onTestFinished(() => tftp.close());
  return {
    ...server,
    origin,
    http: async (path) => (await caller(origin)('GET', path)).body,
    /** The first block, or nothing. */
    async tftp(name) {
      const socket = createSocket('udp4');
      socket.send(`\0\x01${name}\0octet\0`, tftp.port, '127.0.0.1');
      const [packet] = await once(socket, 'message');
      await closeUdp(socket);
      return packet[1] === 3 ? String(packet.subarray(4)) : undefined;
    },
    order: (target, more = {}) => server.call('PUT', '/v1/nodes/n/states/provision', { target, ...more }),
  };
}

async function commandLineOn(url) {
  const bytes = await readBody(await send(url, { timeoutMs: 30_000 }), 2 ** 24);
  return bootFromDisc({ read: async (start, length) => bytes.subarray(start, start + length) });
}

describe('a ramdisk deploy', () => {
  test('is what each loader is told to boot, from the deploy to the undeploy', async () => {
    const instance_info = { kernel_append_params: 'a=$b', ramdisk_kernel_arguments: `c="d e" f';g` };
    const { move, http, tftp, origin, ok } = await bench({ instance_info });
    const scripts = async () => [
      await http(`${OWN}/script.ipxe`),
      await tftp('pxelinux.cfg/01-52-54-00-00-00-01'),
      await tftp(`/boot/${MAC}/x86_64/grub.cfg`),
    ];
    expect(await move('n', 'deploy')).toMatchObject({ provision_state: 'active', power_state: 'power on' });
    expect(await ok('GET', '/v1/nodes/n/management/boot_device')).toMatchObject({ boot_device: 'pxe' });
    const line = `root=/dev/ram0 text a=$b c="d e" f';g`;
    expect(await scripts()).toEqual([
      expect.stringContaining(`kernel ${origin}/images/kernel initrd=agent.ramdisk ${line} ||`),
      expect.stringContaining(`LINUX ${OWN}/own.kernel\nINITRD ${OWN}/own.ramdisk\nAPPEND ${line}\n`),
      expect.stringContaining(`own.kernel 'root=/dev/ram0' 'text' 'a=$b' 'c=d e' 'f'\\'';g'; then`),
    ]);
    expect([await tftp(`${OWN}/own.kernel`), await commandLineOn(`${origin}${OWN}/boot.iso`)]).toEqual([
      "the instance's kernel",
      line,
    ]);

    await move('n', 'undeploy');
    expect(await scripts()).toEqual(
      ['sanboot', 'chain.c32', 'on to its disk'].map((text) => expect.stringContaining(text)),
    );
    expect([await tftp(`${OWN}/own.kernel`), (await caller(origin)('GET', `${OWN}/boot.iso`)).status]).toEqual([
      undefined,
      404,
    ]);
  });

  test('takes an ISO, except through pxe', async () => {
    const { move, http, patch, order, origin } = await bench({ boot_interface: 'pxe' });
    await patch('n', 'add', '/instance_info', { boot_iso: `${origin}/images/live.iso` });
    expect((await order('active')).fault).toContain('pxe cannot start instance_info.boot_iso');
    await patch('n', 'add', '/boot_interface', 'http-ipxe');
    await move('n', 'deploy');
    expect(await http(`${OWN}/script.ipxe`)).toContain(`sanboot ${origin}/images/live.iso ||`);
    expect(await http(`${OWN}/boot.iso`)).toBe("the instance's live.iso");
  });

  test('names what is wrong before the machine is touched', async () => {
    const { move, patch, order, folder, journal } = await bench();
    const deploy_steps = [{ interface: 'deploy', step: 'write_image', args: {}, priority: 50 }];
    expect((await order('active', { deploy_steps })).fault).toContain('starts no agent');
    for (const name of ['kernel', 'ramdisk']) rmSync(join(folder.images, name));
    expect((await move('n', 'deploy')).last_error).toMatch(/kernel answered HTTP 404.*ramdisk answered HTTP 404/);
    expect(await journal('n')).not.toContain('Powered on');
    await patch('n', 'remove', '/instance_info/kernel');
    expect((await order('active')).fault).toContain('needs the URLs kernel and ramdisk, or boot_iso');
  });

  test('leaves its instance running if a rebuild fails those checks', async () => {
    const { move, folder } = await bench();
    await move('n', 'deploy');
    rmSync(join(folder.images, 'kernel'));
    expect(await move('n', 'rebuild')).toMatchObject({ provision_state: 'deploy failed', power_state: 'power on' });
  });

  test('on virtual media keeps its CD, with no token on it, through a servicing and until the undeploy', async () => {
    const site = await mediaBench({ deploy_interface: 'ramdisk' });
    const { move, inserted, folder, bmc } = site;
    await disklessOn(site, 'vm', { kernel_append_params: 'quiet' });
    await move('vm', 'provide', 'deploy');
    const service_steps = [{ interface: 'deploy', step: 'wait', args: { seconds: 0 } }];
    expect(await move('vm', { target: 'service', service_steps })).toMatchObject({
      provision_state: 'active',
      last_error: null,
    });
    writeFileSync(join(folder.boot, 'esp.img'), 'a later release'.repeat(999));
    expect([await commandLineOn(inserted().image), bmc.system.host.boots]).toEqual(['root=/dev/ram0 text quiet', 3]);
    await move('vm', 'undeploy');
    expect(inserted()).toBeUndefined();
  });
});

describe('the agent', () => {
  test("is of the loader's architecture, or else the node's, and is told its VLAN", async () => {
    const fields = {
      inspect_interface: 'agent',
      properties: { cpu_arch: 'aarch64' },
      driver_info: { provisioning_vlan: '7' },
    };
    const { move, order, http, settled, node } = await bench(fields);
    await move('n', 'manage');
    await order('inspect');
    await expect.poll(async () => (await node('n')).provision_state).toBe('inspect wait');
    expect(await http(`${OWN}/script.ipxe`)).toMatch(
      /agent-arm64\.kernel .* ipa-enable-vlan-interfaces=52:54:00:00:00:01\.7 .*vcreate --tag 7 /s,
    );
    expect(await http(`${OWN}/x86_64/script.ipxe`)).toContain('/agent.kernel ');
    await order('abort');
    await settled('n');
  });

  test('of a rescue can have a kernel and ramdisk of its own', async () => {
    const driver_info = { rescue_kernel: 'https://127.0.0.1/k', rescue_ramdisk: `http://127.0.0.1/r?$\{a}` };
    const { move, order, http, node, origin } = await bench({ rescue_interface: 'agent', driver_info });
    await move('n', 'deploy');
    await order('rescue', { rescue_password: 'secret' });
    await expect.poll(async () => (await node('n')).provision_state).toBe('rescue wait');
    const script = await http(`${OWN}/script.ipxe`);
    expect(script).toContain(`kernel ${origin}${OWN}/own.kernel `);
    expect(script).toContain(' http://127.0.0.1/r?$%7Ba%7D ||');
  });

  test.each([true, false])('goes to an unknown machine if discovery is on: %s', async (enabled) => {
    const { http, tftp } = await bench(
      {},
      { 'auto_discovery.enabled': enabled, 'inspector.extra_kernel_params': 'x=y' },
    );
    const scripts = [await http('/boot/525400000099/script.ipxe'), await tftp('pxelinux.cfg/01-52-54-00-00-00-99')];
    expect(scripts.map((script) => /ipa-inspection-callback-url=.* x=y/.test(script))).toEqual([enabled, enabled]);
  });
});

test.each([
  [{ instance_info: { capabilities: '{"secure_boot": true}' } }, 'starts iPXE, which is not signed'],
  [
    {
      boot_interface: 'pxe',
      instance_info: { capabilities: { secure_boot: 'True' } },
      properties: { capabilities: 'boot_mode:bios' },
    },
    'Secure Boot, which needs UEFI',
  ],
  [{ boot_interface: 'http', properties: { capabilities: { boot_mode: 'bios' } } }, 'http needs UEFI'],
  [{ properties: { cpu_arch: 'ppc64le' } }, 'no agent for the cpu_arch "ppc64le"'],
  [
    { boot_interface: 'pxe', properties: { cpu_arch: 'aarch64' } },
    'lacks grubaa64.efi. Run `rackwake setup --arch arm64`',
  ],
  [{ driver_info: { rescue_kernel: 'http://127.0.0.1/k' } }, 'rescue_kernel and rescue_ramdisk together'],
  [{ driver_info: { provisioning_vlan: 4095 } }, 'provisioning_vlan must be at most 4094'],
])('%j is refused before any reboot', async (fields, message) => {
  const { order, folder } = await bench(fields);
  rmSync(join(folder.boot, 'grubaa64.efi'));
  expect((await order('active')).fault).toContain(message);
});

test('Secure Boot is turned on for an instance that asks, and off before the next', async () => {
  const site = await bench({ boot_interface: 'pxe', instance_info: { capabilities: 'secure_boot:true' } });
  expect((await site.move('n', 'deploy')).secure_boot).toBe(true);
  await site.move('n', 'undeploy');
  await disklessOn(site, 'n');
  expect((await site.move('n', 'deploy')).secure_boot).toBe(false);
});
