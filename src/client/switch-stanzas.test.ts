import { expect, test } from 'vitest';
import { readMachineSheet } from './machine-sheet.ts';
import { readSwitchStanzas, writeSwitchStanzas } from './switch-stanzas.ts';

const read = (text) => readSwitchStanzas(text, 'f');
const LEAF = { name: 'leaf7', address: '192.0.2.7', parent: 'core1', parent_port: '7', groups: ['switch'] };

test("lsdef's display form, as it is copied from a terminal", () => {
  const text = `[root@mn ~]# lsdef leaf7
Object name: leaf7
    groups=switch
    ip=192.0.2.7
    nodetype=switch
    switch=core1
    switchport=7
    usercomment=Row 2: a=b # top`;
  expect(read(text).switches).toEqual([{ ...LEAF, description: 'Row 2: a=b # top' }]);
});

test('stanzas, with defaults, logins and objects that are no switches', () => {
  const { switches, skipped } = read(`# <xCAT data object stanza file>
default-node:
  groups = "switch"
  switch=core1
leaf7:
\tobjtype=node
  ip=192.0.2.7
  switchport=7
  mac=02:00:00:00:00:07!leaf7|02:00:00:00:00:08
  snmpversion=3
  snmpusername=reader
  snmppassword=long enough
  snmpprivacy=AES
  password=hunter2
  bmcpassword=not ours
  switchtype=onie
cn1:
  nodetype=osi
all:
  objtype=group`);
  expect(skipped).toEqual(['cn1', 'all']);
  expect(switches).toEqual([
    {
      ...LEAF,
      mac: '02:00:00:00:00:07',
      snmp: { version: '3', username: 'reader', auth: 'sha', password: 'long enough', privacy_password: 'long enough' },
      ssh: { username: 'root', password: 'hunter2' },
      extra: { switchtype: 'onie' },
    },
  ]);
});

test('what is exported reads back the same', () => {
  const leaf = { ...LEAF, description: '"Top"', uplinks: ['48', 'swp47'], extra: { switchtype: 'onie' } };
  expect(read(writeSwitchStanzas([leaf])).switches).toEqual([leaf]);
});

test.each([
  ['ip=1', 'Line 1 of f is neither'],
  ['a:\n nodetype=switch\n hunter2', 'Line 3 of f is neither'],
  ['a:\n ip=192.0.2.1\n ip=192.0.2.2', 'Line 3 of f gives a its ip a second time'],
  ['a:\n nodetype=switch\n ip=192.0.2\nb;id:\n nodetype=switch', /a, on line 1 .*IPv4.*\nb;id, on line 4 .*name must/],
  ['a:\n nodetype=osi', 'f defines no switch'],
])('%j is refused', (text, why) => {
  expect(() => read(text)).toThrow(why);
});

const sheet = (text, defaults = {}) => readMachineSheet(text, 'f', defaults);

test("a vendor's sheet, as a spreadsheet saves it", () => {
  const text =
    'Order 17;;;\n\nService Tag;iDRAC MAC Address;Default iDRAC Password;Weight\n7XK2M93 ;D08E79000001;"a;""b";20\n;;;\n';
  expect(sheet(text, { bmc_username: 'root' })).toEqual({
    machines: [
      { name: '7xk2m93', serial: '7XK2M93', bmc_mac: 'D08E79000001', bmc_username: 'root', bmc_password: 'a;"b' },
    ],
    ignored: ['Weight'],
  });
});

test.each([
  ['a,b\n1,2', 'f lists no machine'],
  ['serial,S/N\n1,2', 'has the columns "serial" and "S/N"'],
  ['name,serial\nn1,1.23E+11', 'Line 2 of f: A spreadsheet has taken its serial'],
  ['name,password\nn1,a,b', 'Line 2 of f has more cells'],
  ['name,password\nn1,"a', 'never closed'],
  ['name,bmc mac\nn1,\nn2,xyz', 'Line 3 of f: bmc_mac must be a MAC'],
])('the sheet %j is refused', (text, why) => {
  expect(() => sheet(text)).toThrow(why);
});

test.each(['P@ssword$', 'P@ssword#'])('the password %s is not taken for a prompt', (password) => {
  const { switches } = readSwitchStanzas(
    `root@mn:~# lsdef -z\nleaf1:\n  nodetype=switch\n  password=${password}\n`,
    'f',
  );
  expect(switches[0].ssh).toEqual({ username: 'root', password });
});
