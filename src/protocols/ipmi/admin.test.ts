import { expect, test } from 'vitest';
import { ipmiAdmin } from './admin.ts';
import { CommandRefused } from './client.ts';
import { COMMANDS } from './message.ts';

const hex = (text) => [...Buffer.from(text.replaceAll(' ', ''), 'hex')];

/** A stand-in whose only LAN channel is 2. Its parameters are by `number set`. */
function standIn(parameters) {
  return ipmiAdmin(async (command, channel, id, ...data) => {
    if (command === COMMANDS.getChannelInfo && channel <= 2) return Buffer.of(channel, channel === 2 ? 4 : 5);
    if (command === COMMANDS.setLanParameter && channel === 2) parameters[`${id} 0`] = data;
    const found =
      command.netFn === COMMANDS.getLanParameter.netFn &&
      parameters[`${id} ${command === COMMANDS.getLanParameter ? data[0] : 0}`];
    if (!found) throw new CommandRefused('The BMC', command, 0x80);
    return Buffer.of(0x11, ...found);
  });
}

test('it reads the active IPv6 address past a link-local one, and sets an IPv4 one', async () => {
  const admin = standIn({
    '3 0': [0, 0, 0, 0],
    '4 0': [2],
    '5 0': hex('525400000001'),
    '56 0': hex(`00 00 ${'00'.repeat(16)} 40 01`),
    '59 0': hex('00 01 fe800000000000000000000000000001 40 00'),
    '59 1': hex('01 02 20010db8000000000000000000000007 40 00'),
    '74 0': hex('00 fe8000000000000000000000000000ff'),
  });
  expect(await admin.network()).toEqual({
    mac: '52:54:00:00:00:01',
    v4: { address: null, netmask: null, ipsrc: 'dhcp', gateway: null },
    v6: { address: '2001:db8::7', netmask: '64', ipsrc: 'dhcp', gateway: 'fe80::ff' },
  });
  const fixed = { address: '192.0.2.7', netmask: '255.255.255.0', ipsrc: 'static', gateway: '192.0.2.1' };
  await admin.setAddress(fixed);
  expect((await admin.network()).v4).toEqual(fixed);
});

test('it turns IPv6 on beside IPv4, with a static address and router, unless the BMC has none', async () => {
  const fixed = { address: '2001:db8::7', netmask: '64', ipsrc: 'static', gateway: 'fe80::ff' };
  const parameters = { '3 0': [192, 0, 2, 7], '51 0': [0], '64 0': [2] };
  await standIn(parameters).setAddress(fixed);
  expect(parameters).toEqual({
    '3 0': [192, 0, 2, 7],
    '51 0': [2],
    '56 0': hex('00 80 20010db8000000000000000000000007 40 00'),
    '64 0': [3],
    '65 0': hex('fe8000000000000000000000000000ff'),
  });
  expect((await standIn(parameters).network()).v6).toEqual(fixed);
  await expect(standIn({}).setAddress(fixed)).rejects.toThrow('no IPv6 settings');
});
