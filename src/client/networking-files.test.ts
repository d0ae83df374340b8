import { expect, test } from 'vitest';
import { parseRows, parseStructured } from './networking-files.ts';

const rowsOf = (text) => parseRows(text, 'tags', ['server', 'NIC', 'tag']);

test.each([
  'a bond0 manta  # new\n\nb\teth1\tmanta\n',
  'sep=;\nServer;NIC;Tag\n"a";bond0;manta\n;;\nb; eth1 ;manta',
  'Rack 7\n\nnotes,tag,,hostname,MAC address\n"old, slow",manta,,a,bond0\n,manta,,b,eth1\n',
])('a list is read as typed or as a spreadsheet saves it: %j', (text) => {
  expect(rowsOf(text)).toEqual([
    ['a', 'bond0', 'manta'],
    ['b', 'eth1', 'manta'],
  ]);
});

test('a faulty file is refused with its lines', () => {
  expect(() => rowsOf('server,nic,tag\na,,manta\nb,eth1,manta\nc')).toThrow('These do not: 2, 4.');
  expect(() => rowsOf('server,nic,tag\n')).toThrow('lists no servers');
  expect(() => parseStructured('{\n"a": 1,\n"a": 2\n}', 'net.json')).toThrow('Line 3: Map keys must be unique');
});
