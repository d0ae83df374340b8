/** A stand-in for Arista switches: an SSH server that knows the few commands that moving a port takes. */
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import ssh2 from 'ssh2';
import { onTestFinished } from 'vitest';

export const VLAN_PLAN = {
  'vlans.provisioning': 10,
  'vlans.cleaning': 11,
  'vlans.rescue': 12,
  'vlans.tenants': '5-199',
};

export function hostKey() {
  const pem = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' });
  const key = ssh2.utils.parseKey(pem);
  return { pem, line: `${key.type} ${key.getPublicSSH().toString('base64')}` };
}

async function standIn(address, changed) {
  const trunk = () => ({ mode: 'trunk', vlan: 1, isShut: false });
  const ports = { Et1: trunk(), Et2: trunk(), Po1: trunk() };
  /** `fault` may answer a line in the switch's place. */
  const self = { ports, saved: undefined, lines: [], fault: (_line) => undefined };
  let chosen = trunk();
  function obey(line) {
    const [, verb, last] = /^(.*?) ?(\S+)$/.exec(line);
    if (['enable', 'configure', 'end'].includes(line) || verb === 'vlan') return '';
    if (line === 'copy running-config startup-config') self.saved = structuredClone(ports);
    else if (verb === 'show running-config interfaces' && ports[last]) {
      const { mode, vlan, isShut } = ports[last];
      return `interface ${last}\n${isShut ? '   shutdown\n' : ''}   switchport access vlan ${vlan}\n   switchport mode ${mode}\n`;
    } else if (verb === 'interface' && ports[last]) chosen = ports[last];
    else if (last === 'shutdown') chosen.isShut = verb !== 'no';
    else if (verb === 'switchport mode') chosen.mode = last;
    else if (verb === 'switchport access vlan') chosen.vlan = Number(last);
    else return '% Invalid input\n';
    changed();
    return '';
  }

  const { pem, line } = hostKey();
  const server = new ssh2.Server({ hostKeys: [pem] }, (client) => {
    client.on('error', () => {}).setNoDelay(true);
    client.on('authentication', (login) => (login.password === 'secret' ? login.accept() : login.reject(['password'])));
    client.on('session', (open) =>
      open().on('exec', (start, _, { command }) => {
        const channel = start();
        self.lines.push(...command.split('\n'));
        channel.write(
          command
            .split('\n')
            .map((each) => self.fault(each) ?? obey(each))
            .join(''),
        );
        channel.exit(0);
        channel.end();
      }),
    );
  });
  await once(server.listen(0, address), 'listening');
  onTestFinished(() => void server.close());
  const ssh = { port: server.address().port, username: 'admin', password: 'secret' };
  return Object.assign(self, { definition: { system: 'arista', address, host_key: line, ssh } });
}

const shown = ({ mode, vlan, isShut }) => (isShut ? 'closed' : mode === 'trunk' ? 'trunk' : vlan);

/**
 * The node `n`, with a port that boots on the switch `a` and one that does not on `b`. `history` has each pair of
 * places that the two have been in, such as `10 closed`.
 */
export async function cabledNode({ ok, enrol }, fields = {}) {
  const history = [];
  const now = () => [a, b].map(({ ports }) => shown(ports.Et1)).join(' ');
  const changed = () => history.at(-1) === now() || history.push(now());
  const [a, b] = [await standIn('127.0.0.1', changed), await standIn('127.0.0.2', changed)];
  const { uuid: node_uuid } = await enrol({ name: 'n', network_interface: 'vlan', ...fields });
  const ports = [];
  for (const [at, [name, { definition }]] of Object.entries({ a, b }).entries()) {
    await ok('POST', '/api/switches', { name, ...definition });
    const local_link_connection = { switch_id: '02:00:00:00:00:00', switch_info: name, port_id: 'Et1' };
    const address = `52:54:00:00:00:0${at}`;
    ports.push(await ok('POST', '/v1/ports', { node_uuid, address, pxe_enabled: at === 0, local_link_connection }));
  }
  /** Whether a port was ever on one of Rackwake's VLANs while the other was open. */
  const wasBridged = () => history.some((pair) => /\b1[012]\b/.test(pair) && !pair.includes('closed'));
  return { a, b, ports, node_uuid, history, now, wasBridged };
}
