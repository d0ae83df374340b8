import { describe, expect, test } from 'vitest';
import { parseChecksum } from './checksum.ts';
import { guidKey } from './guid.ts';
import { imageOf } from './image.ts';
import { formatCidr, parseCidr, parseRange } from './ip.ts';
import { parseIpv4 } from './ipv4.ts';
import { kernelParams } from './kernel-params.ts';
import { parseMac } from './mac.ts';
import { maskSecrets, restoreSecrets } from './secrets.ts';

describe('MACs', () => {
  test.each([
    'E2:8A:5B:5E:45:3E',
    'e2-8a-5b-5e-45-3e',
    'e28a.5b5e.453e',
    'E28A5B-5E453E',
    'e28a5b5e453e',
    ' e2:8a:5b:5e:45:3e\r\n',
  ])('%j is one address', (text) => {
    expect(parseMac(text)).toBe('e2:8a:5b:5e:45:3e');
  });

  test.each(['', 'e2:8a:5b:5e:45', 'e2:8a-5b:5e:45:3e', 'g2:8a:5b:5e:45:3e', 'e2:8a:5b:5e:45:3e:00'])(
    '%j is none',
    (text) => {
      expect(parseMac(text)).toBeUndefined();
    },
  );
});

test('IPv4 addresses, networks and ranges', () => {
  expect(parseIpv4('255.0.0.1')).toBe(0xff000001);
  expect(['010.0.0.1', '1.2.3', '1.2.3.256', '1.2.3.4.5'].map(parseIpv4)).toEqual([
    undefined,
    undefined,
    undefined,
    undefined,
  ]);
  expect(formatCidr(parseCidr('192.0.2.77/26'))).toBe('192.0.2.64/26');
  expect(parseRange('0.0.0.1 - 0.0.0.9')).toEqual({ first: 1, last: 9 });
  expect(parseRange('0.0.0.9-0.0.0.1')).toBeUndefined();
});

describe('kernel parameters', () => {
  test('ordinary ones are kept', () => {
    expect(kernelParams.parse(' console=ttyS0,115200n8  sshkey="ssh-rsa A;B" a#b')).toEqual([
      'console=ttyS0,115200n8',
      'sshkey="ssh-rsa',
      'A;B"',
      'a#b',
    ]);
  });

  test.each([
    'a\nchain x',
    'a\rb',
    'a\tb',
    'a\0',
    'a\x85b',
    'a\u2028b',
    'a && shell',
    'a || b',
    'a ; b',
    'a #b',
    'a\\',
    `a \${unset}; shell`,
  ])('%j could leave its line', (text) => {
    expect(kernelParams.safeParse(text).success).toBe(false);
  });
});

describe('checksums', () => {
  test("a digest's length gives its algorithm", () => {
    expect([32, 64, 128].map((length) => parseChecksum('A'.repeat(length)).algorithm)).toEqual([
      'md5',
      'sha256',
      'sha512',
    ]);
    expect(parseChecksum(` SHA-256:${'A'.repeat(64)}\n`).digest).toBe('a'.repeat(64));
  });

  test('a contradiction, a bad digest or none at all is refused', () => {
    expect(() => parseChecksum('a'.repeat(64), 'md5')).toThrow('said to be md5, but it has the length of sha256');
    expect(() => parseChecksum('a'.repeat(63))).toThrow('must be a SHA-256');
    expect(() => imageOf({ image_source: 'http://127.0.0.1/x' })).toThrow('image_checksum is required');
  });
});

describe('secrets', () => {
  const clear = {
    ipmi_password: 123456,
    ipmi_hex_kg_key: 'aa',
    snmp_community: 'c',
    user: 'u',
    nested: [{ Token: 't' }],
    url: 'https://me:p@ss@host/a@b',
    signed: 'https://t0ken@host/i?temp_url_sig=abc&temp_url_expires=1&X-Amz-Signature=def',
    settings: [
      { name: 'SetupPassword', value: 'p' },
      { name: 'Turbo', value: 'on' },
    ],
  };
  const masked = {
    ipmi_password: '******',
    ipmi_hex_kg_key: '******',
    snmp_community: '******',
    user: 'u',
    nested: [{ Token: '******' }],
    url: 'https://me:******@host/a@b',
    signed: 'https://******@host/i?temp_url_sig=******&temp_url_expires=1&X-Amz-Signature=******',
    settings: [
      { name: 'SetupPassword', value: '******' },
      { name: 'Turbo', value: 'on' },
    ],
  };

  test('they are masked at any depth, and inside URLs', () => {
    expect(maskSecrets(clear)).toEqual(masked);
  });

  test.each(['adminPass', 'sys_pswd', 'private_key_pem', 'encrypted_key', 'ssh_key_contents'])('%s is one', (key) => {
    expect(maskSecrets({ [key]: 'x' })).toEqual({ [key]: '******' });
  });

  test.each([
    ['http://u:a/b@h/x', 'http://u:******@h/x'],
    ['http://u:p@h/a@b', 'http://u:******@h/a@b'],
    ['http://u:a b@h/x', 'http://u:******@h/x'],
    ['u:a/b@proxy:3128', 'u:******@proxy:3128'],
    ['-----BEGIN EC PRIVATE KEY-----\nabc', '******'],
    ...['http://h:80/a@b', 'http://[::1]/a@b', 'http://h:80 is a@b', 'mailto:a@b.org', 'os:9@sha256:ab'].map((x) => [
      x,
      x,
    ]),
  ])('the value %j is shown as %j', (value, shown) => {
    expect(maskSecrets({ a: value })).toEqual({ a: shown });
    expect(restoreSecrets({ a: shown }, { a: value })).toEqual({ a: value });
  });

  test("a named item's mask follows the name, and reveals nothing under another", () => {
    expect(restoreSecrets({ settings: masked.settings.toReversed() }, clear)).toEqual({
      settings: clear.settings.toReversed(),
    });
    const renamed = { settings: [{ name: 'Banner', value: '******' }] };
    expect(restoreSecrets(renamed, clear)).toEqual(renamed);
  });

  test('an edited URL must come with its secret', () => {
    expect(() => restoreSecrets({ url: 'http://u:******@b/' }, { url: 'http://u:p@a/' })).toThrow(
      'url still has ******',
    );
  });

  test('writing the mask back keeps the secret, and writing anything else replaces it', () => {
    expect(restoreSecrets(masked, clear)).toEqual(clear);
    expect(restoreSecrets({ ...masked, ipmi_password: 'new' }, clear)).toEqual({ ...clear, ipmi_password: 'new' });
  });
});

describe('system UUIDs', () => {
  const key = (hex) => guidKey(Buffer.from(hex.replaceAll('-', ''), 'hex'));

  test('one UUID has one key in every byte order, and another UUID has another', () => {
    const orders = [
      '4c4c4544-0037-5910-8052-b9c04f4e3732',
      '44454c4c-3700-1059-8052-b9c04f4e3732',
      '32374e4f-c0b9-5280-1059-370044454c4c',
    ];
    expect(new Set(orders.map(key)).size).toBe(1);
    expect(key('4c4c4544-0037-5910-8052-b9c04f4e3733')).not.toBe(key(orders[0]));
  });

  test.each([
    '0'.repeat(32),
    'f'.repeat(32),
    '03000200-0400-0500-0006-000700080009',
    '12345678-1234-5678-90ab-cddeefaabbcc',
    'abcd',
  ])('%s identifies nothing', (hex) => {
    expect(key(hex)).toBeUndefined();
  });
});
