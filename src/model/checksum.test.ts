import { expect, test } from 'vitest';
import { findChecksum } from './checksum.ts';

const [A, B] = ['a', 'b'].map((digit) => digit.repeat(64));
const URL = 'https://images.test/releases/9/os%20x.qcow2?signature=1';
const find = (text, declared?) => findChecksum(text, URL, 'SUMS', declared);

const signed = (body) => `-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

${body}
-----BEGIN PGP SIGNATURE-----

iQIzBAEBCAAdFiEE
-----END PGP SIGNATURE-----
`;

test.each([
  ['text mode, as Debian has it', `${B}  os x.raw\n${A}  os x.qcow2\n`],
  ['binary mode, as Ubuntu has it', `${A} *os x.qcow2\n${B} *os x.qcow2.manifest\n`],
  ['BSD lines and comments, as Rocky and CentOS have them', `# os x.qcow2: 12 bytes\nSHA256 (os x.qcow2) = ${A}\n`],
  ['a clear signature, as Fedora has it', signed(`SHA256 (other) = ${B}\n- SHA256 (os x.qcow2) = ${A}`)],
  ['a line outside what is signed', `${B}  os x.qcow2\n${signed(`${A}  os x.qcow2`)}${B}  os x.qcow2`],
  ["OpenSSL's line", `SHA2-256(os x.qcow2)= ${A}`],
  ['a digest alone', `${A.toUpperCase()}\r\n`],
  ['a digest of standard input', `${A}  -\n`],
  ['a leading dot', `${A}  ./os x.qcow2`],
  ["the builder's own path", `${A}  /home/ci/out/os x.qcow2`],
  ['an escaped Windows path', `\\${A}  out\\\\os x.qcow2`],
  ['one name in several folders', `${B}  8/os x.qcow2\n${A}  9/os x.qcow2`],
  ['a line that is repeated', `${A}  os x.qcow2\n${A} *./os x.qcow2`],
  ['a weaker digest beside it', `MD5 (os x.qcow2) = ${'c'.repeat(32)}\nSHA256 (os x.qcow2) = ${A}`],
  ['another algorithm of the same length', `SHA3-256 (os x.qcow2) = ${B}\nSHA256 (os x.qcow2) = ${A}`],
])('a checksum file with %s', (_, text) => {
  expect(find(text)).toEqual({ algorithm: 'sha256', digest: A });
});

test('the digest tells the algorithm, and a declared one chooses among them', () => {
  const text = `${A}${A}  os x.qcow2\n${B}  os x.qcow2`;
  expect([find(text).algorithm, find(text, 'sha256').digest]).toEqual(['sha512', B]);
  expect(() => find(text, 'md5')).toThrow('said to be md5, but SUMS gives sha512');
});

test.each([
  ['two answers', `${A}  a/os x.qcow2\n${B}  b/os x.qcow2`, 'different checksums for os x.qcow2 (a/os x.qcow2, b/'],
  ['two digests with no name', `${A}\n${B}`, 'different checksums'],
  ['only a similar name', `${A}  old-os x.qcow2`, 'no checksum for os x.qcow2. It lists old-os x.qcow2.'],
  ['a web page', '<html>Not found</html>', 'holds no SHA-256'],
  ['only SHA-1', `${'a'.repeat(40)}  os x.qcow2`, 'holds no SHA-256'],
])('a checksum file with %s is refused', (_, text, message) => {
  expect(() => find(text)).toThrow(message);
});
