import { expect, test } from 'vitest';
import { shaCrypt } from './sha-crypt.ts';

// The hashes are those of `openssl passwd -6 -salt SALT PASSWORD`.
test.each([
  ['x', '$6$a$AvQLBHPFSbE4d9QOBrglBdXuv.jRoEFLHgWJlsZ6XhNHrxkMbotj9kAr0GGhdZ5XM6DM29/LJ9jZin3Aj8Tph0'],
  [
    'pässword with spaces',
    '$6$0123456789abcdef$C7DsRD0qpLI.EV593B0jMhFGOKP/k3AC8QDFqk6dViNv6j3PmBqb6JyJnb3qe30OcVZOeF2meDKBhPSvdTb48/',
  ],
  ['y'.repeat(100), '$6$salt$HSXR7hokQRK.nMWd4Rusbezoepx.7LaPXN3gyYK0afpYrZI07OTsvCkuI7VGCwfUkGPxPIpAOmdrAW02j./f30'],
])('hashes %s as OpenSSL does', (password, hash) => {
  expect(shaCrypt(password, hash.split('$')[2])).toBe(hash);
});
