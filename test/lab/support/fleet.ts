import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { RACKWAKE, run, serve } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { apiIn } from './api.ts';
import { cached } from './cache.ts';
import { namespace } from './network.ts';

/** Unpacked and not installed: installed, either would take over this host's network at its next boot. */
export async function unpackedNetworkTools() {
  const root = await cached('network-tools', (cwd) => {
    mkdirSync(cwd, { recursive: true });
    execFileSync('apt-get', ['download', '-qq', 'cloud-init', 'netplan.io', 'libnetplan0'], { cwd, stdio: 'ignore' });
    for (const file of readdirSync(cwd)) execFileSync('dpkg-deb', ['-x', file, '.'], { cwd });
  }).ready();
  const libraries = readdirSync(join(root, 'usr/lib')).map((folder) => join(root, 'usr/lib', folder));
  const env = { PYTHONPATH: join(root, 'usr/lib/python3/dist-packages'), LD_LIBRARY_PATH: libraries.join(':') };
  return {
    /** `names` are the machine's NICs, by MAC. Returns the folder that stands for its root. */
    async cloudInit(net, file, kind, names) {
      const folder = scratch();
      const macs = Object.entries(names).flatMap(([mac, name]) => ['-m', `${name},${mac}`]);
      const flags = [
        '-p',
        file,
        '-k',
        'network_data.json',
        '-d',
        folder,
        '-D',
        kind === 'sysconfig' ? 'rhel' : 'debian',
      ];
      await net.run(['/usr/bin/python3', '-m', 'cloudinit.cmd.devel.net_convert', ...flags, '-O', kind, ...macs], {
        env,
      });
      return folder;
    },
    netplan: (net, folder) => net.run([join(root, 'usr/libexec/netplan/generate'), '--root-dir', folder], { env }),
  };
}

export async function keyPair(type = 'ed25519') {
  const path = join(scratch(), 'key');
  await run(['ssh-keygen', '-q', '-t', type, '-N', '', '-C', '', '-f', path]);
  return { path, public: readFileSync(`${path}.pub`, 'utf8').trim() };
}

/** Runs a shell script with empty folders in place of some of this host's. */
const withPrivate = (folders, script) => [
  ...['unshare', '--mount', 'sh', '-ec'],
  `${folders.map((folder) => `mount -t tmpfs -o mode=755 none ${folder}`).join('; ')}; ${script}`,
];

/**
 * Rackwake on an admin network, and a router with one bridge for each of two zones. The admin network leads nowhere
 * else, so hosts in different zones reach each other only by the routes that they are given.
 */
export async function fleetSite() {
  const [admin, router, folder, key] = [await namespace(), await namespace(), scratch(), await keyPair()];
  await admin.ip('link add br0 type bridge', 'address add 10.77.0.1/24 dev br0', 'link set br0 up');
  for (const zone of [1, 2]) {
    const addresses = [`10.${zone}.8.1/24`, `fd00:${zone}::1/64 nodad`, `fe80::${zone}/64 nodad`];
    await router.ip(
      `link add east${zone} type bridge`,
      `link set east${zone} up`,
      ...addresses.map((each) => `address add ${each} dev east${zone}`),
    );
  }
  await router.run(['sh', '-c', 'echo 1 | tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv6/conf/all/forwarding']);

  const knownHosts = join(folder, 'known_hosts');
  writeFileSync(knownHosts, '');
  const env = { RACKWAKE_NETWORKING__SSH_KEY_FILE: key.path, RACKWAKE_NETWORKING__SSH_KNOWN_HOSTS_FILE: knownHosts };
  const { url } = await serve(['--no-auth', '--data', join(folder, 'data')], { prefix: admin.prefix, env });
  const api = apiIn(admin, { url });

  /** A node whose `eth0` is on the admin network and whose `eth1`, with the tag, is in a zone. */
  async function host(number, zone) {
    const [net, name, address] = [await namespace(), `h${number}`, `10.77.0.${10 + number}`];
    const macs = [0, 1].map((port) => `52:54:00:00:0${number}:0${port}`);
    for (const [port, [side, bridge]] of [
      [admin, 'br0'],
      [router, `east${zone}`],
    ].entries())
      await side.ip(
        `link add ${name} type veth peer name eth${port} address ${macs[port]} netns ${net.name}`,
        `link set ${name} master ${bridge} up`,
      );
    await net.ip(`address add ${address}/24 dev eth0`, 'link set eth0 up');
    const fields = {
      name,
      driver: 'fake-hardware',
      properties: { availability_zone: `east${zone}` },
      driver_info: { os_address: address },
    };
    const { uuid: node_uuid } = await api('POST', '/v1/nodes', fields);
    await api('POST', '/v1/ports', { node_uuid, address: macs[0] });
    await api('POST', '/v1/ports', { node_uuid, address: macs[1], pxe_enabled: false, extra: { nic_tags: 'manta' } });

    return {
      ...net,
      macs,
      async move(...targets) {
        for (const target of targets) {
          await api('PUT', `/v1/nodes/${name}/states/provision`, { target });
          while ((await api('GET', `/v1/nodes/${name}`)).target_provision_state);
        }
      },
      /** OpenSSH's server, with two host keys. Returns a way to run a command among its private folders. */
      async sshd() {
        const [first, second] = [await keyPair(), await keyPair('ecdsa')];
        const options = [
          `AuthorizedKeysFile=${key.path}.pub`,
          'StrictModes=no',
          'PidFile=none',
          `ListenAddress=${address}`,
        ];
        const command = `/usr/sbin/sshd -De -f /dev/null -h ${first.path} -h ${second.path} -o ${options.join(' -o ')}`;
        const daemon = net.start(
          withPrivate(['/run', '/etc/systemd/system', '/usr/local/sbin'], `mkdir /run/sshd; exec ${command}`),
        );
        await daemon.printed(/Server listening/);
        return {
          daemon,
          trust: (hostKey = second.public) => appendFileSync(knownHosts, `${address} ${hostKey}\n`),
          inside: (script) => run(['nsenter', '-t', `${daemon.child.pid}`, '--mount', '--net', 'sh', '-ec', script]),
        };
      },
      /** With /sys read-only, it takes this for a container and does not wait for udev. */
      networkd(files) {
        const script = `cp ${files}/* /etc/systemd/network; chmod 644 /etc/systemd/network/*; mount -o remount,bind,ro /sys; mkdir /run/systemd`;
        return net.start(
          withPrivate(['/run', '/etc/systemd/network'], `${script}; exec /lib/systemd/systemd-networkd`),
        );
      },
      reaches: async (target) => (await net.attempt(['ping', '-c1', '-W1', target])).status === 0,
    };
  }

  const networking = (...words) => admin.attempt([...RACKWAKE, 'networking', ...words, '--url', url]);
  return { admin, api, host, knownHosts, networking };
}
