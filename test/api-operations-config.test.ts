import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { createApp } from '../src/api/app.ts';
import { MACHINE_ROUTES } from '../src/api/routes.ts';
import { loadSettings } from '../src/cli/local/serve-settings.ts';
import { enabledTypes } from '../src/drivers/hardware-types.ts';
import { parseIpv4 } from '../src/model/ipv4.ts';
import { addBootRoutes } from '../src/netboot/http.ts';
import { addOwnFiles } from '../src/netboot/own-files.ts';
import { startTftp } from '../src/netboot/tftp.ts';
import { Traffic } from '../src/netboot/traffic.ts';
import { dataFolder } from '../src/platform/data-folder.ts';
import { closeUdp } from '../src/protocols/udp.ts';
import { scratch } from './support/scratch.ts';
import { standInBootFiles, testServer } from './support/server.ts';

const IRONIC_CONF = `[DEFAULT]
enabled_hardware_types = ipmi,redfish,idrac,ilo,snmp
enabled_power_interfaces = ipmitool,redfish,idrac-redfish,ilo
enabled_management_interfaces = ipmitool,redfish,idrac-redfish,ilo
enabled_deploy_interfaces = direct,ramdisk
enabled_boot_interfaces = pxe,ipxe,redfish-virtual-media
enabled_inspect_interfaces = inspector,redfish,no-inspect
enabled_bios_interfaces = redfish,ilo,no-bios
enabled_raid_interfaces = agent,no-raid
enabled_console_interfaces = ipmitool-socat,no-console
enabled_vendor_interfaces = ipmitool,no-vendor
default_deploy_interface = direct
default_boot_interface = ipxe
default_inspect_interface = inspector

[conductor]
automated_clean = True
clean_callback_timeout = 1800
deploy_callback_timeout = 1800
inspect_timeout = 900

[deploy]
http_url = http://203.0.113.10:8080/   # where images come from
http_root = /var/lib/ironic/httpboot/

[pxe]
tftp_server = 203.0.113.10
tftp_root = /var/lib/ironic/tftpboot/
pxe_append_params = nofb nomodeset vga=normal
`;

function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

const load = (contents, flags = {}, environment = {}) =>
  loadSettings(
    { config: [contents].flat().map((each) => put(join(scratch(), 'ironic.conf'), each)), ...flags },
    environment,
  );

test("another host's ironic.conf loads, serves nothing to machines, and names what has no effect", async () => {
  const { settings, unused } = await load(IRONIC_CONF);
  expect(settings).toMatchObject({
    conductor: { automated_clean: true, inspect_wait_timeout: 900 },
    deploy: { http_url: 'http://203.0.113.10:8080/', http_root: '/var/lib/ironic/httpboot/' },
    pxe: { kernel_append_params: ['nofb', 'nomodeset', 'vga=normal'] },
    netboot: { interfaces: [], http_port: 6388 },
  });
  expect(enabledTypes(settings).has('ipmi')).toBe(true);
  expect(unused).toContain('snmp in enabled_hardware_types');
  expect(unused.flatMap((each) => /^\[\w+\] (\w+)/.exec(each)?.[1] ?? [])).toEqual([
    'http_url',
    'http_root',
    'tftp_server',
    'tftp_root',
  ]);
});

test("this host's address in http_url chooses where machines are served, unless that is said outright", async () => {
  const ours = IRONIC_CONF.replaceAll('203.0.113.10', '127.0.0.1');
  const { settings, unused } = await load(ours);
  expect(settings.netboot).toMatchObject({ interfaces: ['127.0.0.1'], http_port: 8080 });
  expect(unused.filter((each) => each.startsWith('['))).toEqual([]);
  expect((await load([ours, '[netboot]\nhttp_port = 81'])).settings.netboot.http_port).toBe(81);
  expect((await load(ours, { interface: ['eth9'] })).settings.netboot).toMatchObject({
    interfaces: ['eth9'],
    http_port: 6388,
  });
  expect((await load(ours.replace('http:', 'https:'))).settings.netboot.http_port).toBe(6388);
});

test('variables are replaced as oslo.config does, across files, and only in files', async () => {
  const { settings } = await load(
    [
      '[DEFAULT]\nmy_ip = 192.0.2.1\ndebug = True\nlog_dir = $unset\nhost = a$$b\\$c$1\nstate_path = /srv',
      // biome-ignore lint/suspicious/noTemplateCurlyInString: oslo.config has the same notation.
      '[pxe]\ntftp_server = $my_ip\ntftp_root = ${state_path}/tftp\n[deploy]\nhttp_url = http://${pxe.tftp_server}:${api.port}',
      '[DEFAULT]\nmy_ip = 203.0.113.2',
    ],
    {},
    { OS_DEPLOY__HTTP_ROOT: '/$my_ip' },
  );
  expect(settings).toMatchObject({
    DEFAULT: { debug: true, host: 'a$b$c$1' },
    pxe: { tftp_server: '203.0.113.2', tftp_root: '/srv/tftp' },
    deploy: { http_url: 'http://203.0.113.2:6385/', http_root: '/$my_ip' },
  });
});

test.each([
  ['[database]\nconnection = mysql+pymysql://ironic:hunter2@db/ironic?charset=utf8', /line 2: .* cannot use MySQL/],
  ['[database]\nconnection = postgres://me:a$hunter2@db/x', /line 2: .* not set\. Set it, or write \$\$/],
  ['[DEFAULT]\nhost = $a\na = $b\nb = $a', /line 2: .* in a circle/],
])('%j is refused with its line, and without its password', async (content, message) => {
  const error = await load(content).catch((caught) => caught);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain('hunter2');
});

/** A root that holds files, a link out of it, and the data folder. */
async function siteWithOwnFiles() {
  const [root, outside] = [scratch(), scratch()];
  for (const name of ['a b.cfg', 'images/os.img', 'boot/grub/grub.cfg', 'boot.ipxe', '.hidden'])
    put(join(root, name), `own ${name}`);
  symlinkSync('a b.cfg', join(root, 'alias'));
  symlinkSync(put(join(outside, 'private'), 'private'), join(root, 'leak'));
  symlinkSync(outside, join(root, 'elsewhere'));
  const folder = dataFolder(join(root, 'data'));
  const { services } = await testServer(
    {
      'deploy.http_root': root,
      'deploy.http_url': 'http://boot.example/files/',
      'pxe.tftp_root': `${root}/`,
      'pxe.tftp_port': 0,
    },
    folder,
  );
  standInBootFiles(folder);
  put(join(folder.images, 'ours.img'), 'ours');
  const refused = [
    'leak',
    'elsewhere/private',
    `..${outside}/private`,
    'images/../alias',
    '.hidden',
    'data/secrets.key',
    'images',
    'absent',
  ];
  return { root, services, refused, traffic: new Traffic(services.store, services.log) };
}

test('http_root is served, and nothing outside it', async () => {
  const { services, traffic, refused } = await siteWithOwnFiles();
  const app = createApp({ services, routes: MACHINE_ROUTES });
  addBootRoutes(app, services, traffic);
  addOwnFiles(app, services, traffic);
  onTestFinished(() => app.close());
  const url = await app.listen({ host: '127.0.0.1', port: 0 });
  // With `path` given apart, nothing tidies it before it is sent.
  const read = async (path, options = {}) => {
    const [response] = await once(get(url, { path, ...options }), 'response');
    const body = await text(response);
    return response.statusCode < 300 ? body : response.statusCode;
  };
  for (const path of ['/a%20b.cfg?x=1', '/alias', '/files/alias']) expect(await read(path)).toBe('own a b.cfg');
  expect(await read('/images/os.img', { headers: { range: 'bytes=4-9' } })).toBe('images');
  expect(await read('/images/ours.img')).toBe('ours');
  expect(await read('/boot/grub/grub.cfg')).toBe('own boot/grub/grub.cfg');
  expect(await read('/boot.ipxe')).toMatch(/^#!ipxe/);
  expect(await read('/alias', { method: 'PUT' })).toBe(404);
  for (const name of [...refused, '%2e%2e/alias', 'alias%00'])
    expect([name, await read(`/${name}`)]).toEqual([name, 404]);
});

test('tftp_root is served, and nothing outside it', async () => {
  const { root, services, traffic, refused } = await siteWithOwnFiles();
  const server = await startTftp(services, traffic, { address: parseIpv4('127.0.0.1') });
  onTestFinished(() => server.close());
  const read = async (name) => {
    const socket = createSocket('udp4');
    socket.send(`\0\x01${name}\0octet\0`, server.port, '127.0.0.1');
    const [packet] = await once(socket, 'message');
    await closeUdp(socket);
    return packet[1] === 3 ? String(packet.subarray(4)) : undefined;
  };
  for (const name of ['a b.cfg', '/alias', `${root}/alias`]) expect(await read(name)).toBe('own a b.cfg');
  expect(await read('\\boot\\grub\\grub.cfg')).toBe('own boot/grub/grub.cfg');
  for (const name of refused) expect([name, await read(name)]).toEqual([name, undefined]);
});
