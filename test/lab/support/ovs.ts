/** A switch in a namespace of its own, which Rackwake reaches through OpenSSH on a management link. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { namespace } from './network.ts';

export async function sshSwitch(net) {
  const inside = await namespace();
  await net.ip(
    `link add mgmt type veth peer name eth0 netns ${inside.name}`,
    'address add 10.78.0.1/24 dev mgmt',
    'link set mgmt up',
  );
  await inside.ip('address add 10.78.0.2/24 dev eth0', 'link set eth0 up');
  return sshdIn(inside, '10.78.0.2');
}

/** `home` is the home folder of whoever logs in, and comes first in their PATH. */
export async function sshdIn(inside, address) {
  const home = scratch();
  for (const name of ['host', 'user'])
    await run(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', join(home, name)]);
  const settings = `HostKey ${home}/host\nAuthorizedKeysFile ${home}/user.pub\nStrictModes no\nPidFile none\nListenAddress ${address}
SetEnv HOME=${home} OVS_RUNDIR=${home} PATH=${home}:/usr/bin:/bin\n`;
  writeFileSync(join(home, 'sshd_config'), settings);
  const script = `mount -t tmpfs none /run; mkdir /run/sshd; exec /usr/sbin/sshd -De -f ${home}/sshd_config`;
  await inside.start(['unshare', '--mount', 'sh', '-ec', script]).printed(/Server listening/);
  const read = (name) => readFileSync(join(home, name), 'utf8');
  const definition = {
    name: 'leaf',
    address,
    host_key: read('host.pub'),
    ssh: { private_key: read('user') },
  };
  return { inside, home, read, definition };
}

/** Open vSwitch in userspace. `br0` of `net` is on its VLAN 10, and the host `tenant`, 10.79.0.1, on 120. */
export async function openVswitch(net) {
  const leaf = await sshSwitch(net);
  const { inside, home } = leaf;
  const env = Object.fromEntries(['RUNDIR', 'LOGDIR', 'DBDIR', 'SYSCONFDIR'].map((name) => [`OVS_${name}`, home]));
  await run(['ovsdb-tool', 'create', join(home, 'conf.db')], { env });
  inside.start(['ovsdb-server', join(home, 'conf.db'), `--remote=punix:${home}/db.sock`], { env });
  const vsctl = (words) => inside.run(['ovs-vsctl', '--retry', '--timeout=60', ...words.split(' ')], { env });
  await vsctl('--no-wait init');
  inside.start(['ovs-vswitchd'], { env });
  await vsctl('add-br switch -- set bridge switch datapath_type=netdev');

  async function plug(host, device, port, settings = '') {
    await host.ip(`link add ${device} type veth peer name ${port} netns ${inside.name}`, `link set ${device} up`);
    await host.run(['ethtool', '-K', device, 'tx', 'off']);
    await inside.ip(`link set ${port} up`);
    await vsctl(`add-port switch ${port} ${settings}`.trim());
  }
  await plug(net, 'uplink', 'swp48', 'tag=10');
  await net.ip('link set uplink master br0');
  const tenant = await namespace();
  await plug(tenant, 'eth0', 'swp47', 'tag=120');
  await tenant.ip('address add 10.79.0.1/24 dev eth0');
  return { ...leaf, definition: { ...leaf.definition, system: 'ovs' }, plug, vsctl, tenant };
}
