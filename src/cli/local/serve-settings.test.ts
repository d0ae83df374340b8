import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/support/scratch.ts';
import { parseCidr } from '../../model/ip.ts';
import { resolveSubnets } from '../../networking/subnets.ts';
import { loadSettings } from './serve-settings.ts';

const CLEAN = `# A site
[DEFAULT]
host = café#1

[api]
port = 7000
api_workers = 4

[pxe]
kernel_append_params = console=ttyS0
    nomodeset
`;

function load(content, flags = {}, environment = {}) {
  const config = join(scratch(), 'site.conf');
  writeFileSync(config, content);
  return loadSettings({ config, ...flags }, environment);
}

test.each([
  ['as it is', CLEAN],
  ['with CRLF and a byte-order mark', `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
  ['in Windows-1252', Buffer.from(CLEAN, 'latin1')],
  [
    'with other case, quotes and colons',
    CLEAN.replace('[api]', '[ API ]  ; note').replace('port = 7000', 'Port: "7000"'),
  ],
  ['with keys indented unevenly', CLEAN.replace('api_workers', '  api_workers')],
])('a file reads the same %s', async (_, content) => {
  expect(await load(content)).toMatchObject({
    settings: {
      DEFAULT: { host: 'café#1' },
      api: { port: 7000 },
      pxe: { kernel_append_params: ['console=ttyS0', 'nomodeset'] },
    },
    unused: ['[api] api_workers'],
  });
});

test('flags override the environment, which overrides the file', async () => {
  const port = async (...rest) => (await load(CLEAN, ...rest)).settings.api.port;
  expect(await port({}, { OS_API__PORT: '1' })).toBe(1);
  expect(await port({}, { RACKWAKE_API__PORT: '2', OS_API__PORT: '1' })).toBe(2);
  expect(await port({ listen: '[::1]:3' }, { RACKWAKE_API__PORT: '2' })).toBe(3);
});

test('every bad value is named with its line', async () => {
  await expect(load('[api]\nport = many\n[pxe]\nkernel_append_params = a && b')).rejects.toThrow(
    /line 2: \[api\] port must be .*\n.*line 4: \[pxe\] kernel_append_params must not/,
  );
  await expect(load('[api]\nhunter2')).rejects.toThrow(/line 2: expected "key = value" or "\[section\]"\.$/);
  await expect(load('port = 1')).rejects.toThrow('before any section');
});

test.each([
  [['198.51.100.5-198.51.100.9'], 'is on none of the named interfaces (192.0.2.0/24)'],
  [['192.0.2.5-192.0.3.9'], '192.0.3.9 is not a host address in 192.0.2.0/24'],
  [['192.0.2.5-192.0.2.9', '192.0.2.50-192.0.2.90'], 'overlap'],
])('the ranges %j are refused', async (dhcpRange, message) => {
  const { settings } = await loadSettings({ dhcpRange }, {});
  expect(() => resolveSubnets(settings.subnets, [parseCidr('192.0.2.0/24')])).toThrow(message);
});
