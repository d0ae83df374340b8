import { expect, test } from 'vitest';
import { parseIni } from './ini.ts';

test.each([
  ['rack1  # checked', 'rack1'],
  ['# none yet', ''],
  ['"a # b"  # checked', 'a # b'],
  ['a#b #c', 'a#b #c'],
  ['#secret', '#secret'],
  ['a  # first\n    b  # second', 'a b'],
])('the value %j is %j', (written, value) => {
  expect(parseIni(`[DEFAULT]\nkey = ${written}\n`, 'file')).toMatchObject([{ key: 'key', value }]);
});
