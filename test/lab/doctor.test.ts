/** `rackwake doctor` against real firewall rules and a real second DHCP server, and completion in real shells. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fileWith } from '../support/networking.ts';
import { RACKWAKE, run, serve } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { hostOn, provisioningNetwork, SERVE_MACHINES } from './support/network.ts';

async function findings(net, subject, ...flags) {
  const { stdout } = await net.attempt([...RACKWAKE, 'doctor', '--json', '--data', scratch(), ...flags]);
  return JSON.parse(stdout)
    .checks.filter((check) => check.subject === subject)
    .map(({ result, message }) => `${result}: ${message}`);
}

const dropped = (port) => expect.stringMatching(new RegExp(`^problem: It drops ${port} on br0`));
const OPEN = [expect.stringMatching(/^ok/)];

test.each([
  ['no rules', '', OPEN],
  [
    'a policy of drop',
    'policy drop; ct state established,related accept; iif lo accept; tcp dport 22 accept',
    ['TCP port 6388', 'UDP port 69', 'UDP port 67'].map(dropped),
  ],
  [
    'a set and a range',
    'policy drop; udp dport { 53, 67 } counter accept; tcp dport 6000-7000 accept',
    [dropped('UDP port 69')],
  ],
  ['a trusted interface', 'policy drop; iifname "br*" accept', OPEN],
  [
    'another trusted interface',
    'policy accept; iifname != "br0" accept; meta l4proto udp accept; reject',
    [dropped('TCP port 6388')],
  ],
  ['a jump', 'policy accept; jump zone; drop', [dropped('UDP port 67')]],
  [
    'a rule on addresses',
    'policy drop; ip saddr 10.77.0.0/24 udp dport 69 accept; tcp dport 6388 accept; udp dport 67 accept',
    [expect.stringMatching(/^warning: It may drop UDP port 69/)],
  ],
])('nftables with %s', async (_, rules, expected) => {
  const net = await provisioningNetwork();
  const zone = 'chain zone { tcp dport 6388 accept; udp dport 69 accept; }';
  const text = `table inet filter {\n${zone}\nchain input { type filter hook input priority 0; ${rules};\n}\n}\n`;
  if (rules) await net.run(['nft', '-f', fileWith('rules.nft', text)]);
  expect(await findings(net, 'Firewall', ...SERVE_MACHINES)).toEqual(expected);
});

test('a second DHCP server is found only on request, and our own is not taken for one', async () => {
  const net = await provisioningNetwork();
  await serve(['--data', scratch(), ...SERVE_MACHINES], { prefix: net.prefix });
  expect(await findings(net, 'DHCP', '--dhcp', ...SERVE_MACHINES)).toEqual(['ok: No other server answers on br0.']);

  const other = await hostOn(net, '10.77.0.2/24');
  const flags =
    '-C /dev/null --no-daemon --port=0 --interface=eth0 --no-ping --dhcp-range=10.77.0.200,10.77.0.210 --leasefile-ro';
  await other.start(['dnsmasq', ...flags.split(' ')]).printed(/IP range/);
  expect(await findings(net, 'DHCP', ...SERVE_MACHINES)).toEqual([]);
  expect(await findings(net, 'DHCP', '--dhcp', ...SERVE_MACHINES)).toEqual([
    expect.stringMatching(/^problem: 10.77.0.2 answers on br0 too/),
  ]);
});

test('a user who may not open low ports is told what to grant', async () => {
  const net = await provisioningNetwork();
  const { stdout } = await net.attempt([
    'setpriv',
    '--bounding-set=-net_bind_service',
    ...RACKWAKE,
    'doctor',
    '--data',
    scratch(),
    ...SERVE_MACHINES,
  ]);
  expect(stdout).toMatch(/problem +Ports +Cannot serve TFTP .*CAP_NET_BIND_SERVICE/);
});

test.each([
  [
    'bash',
    'source <(rackwake completion bash); COMP_WORDS=(rackwake node und); COMP_CWORD=2; _rackwake; echo $COMPREPLY',
  ],
  [
    'zsh',
    'compdef() {}; compadd() { print $found }; source <(rackwake completion zsh); words=(rackwake node und); CURRENT=3; _rackwake',
  ],
  ['fish', 'rackwake completion fish | source; complete -C "rackwake node und"'],
])('%s completes a command', async (shell, script) => {
  const bin = scratch();
  symlinkSync(RACKWAKE[1], join(bin, 'rackwake'));
  expect(await run([shell, '-c', script], { cwd: bin, env: { PATH: `${bin}:${process.env.PATH}` } })).toBe(
    'undeploy\n',
  );
});
