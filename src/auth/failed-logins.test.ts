import { expect, test } from 'vitest';
import { clientAddress, FailedLogins, MAX_ADDRESSES } from './failed-logins.ts';

test('the wait ends with the window, and covers an IPv6 /64', () => {
  const failures = new FailedLogins(2, 60);
  failures.record('2001:db8::1', 'a', 0);
  failures.record('2001:db8:0:0:5::2', 'b', 1000);
  expect(() => failures.assertMayTry('2001:db8::3', 15_000)).toThrow('Try again in 45 s');
  expect(() => failures.assertMayTry('2001:db8:0:1::3', 15_000)).not.toThrow();
  expect(() => failures.assertMayTry('2001:db8::3', 60_000)).not.toThrow();
});

test('it remembers a bounded number of addresses', () => {
  const failures = new FailedLogins(1, 60);
  const address = (n) => `10.0.${n >> 8}.${n & 255}`;
  for (let n = 0; n <= MAX_ADDRESSES; n++) failures.record(address(n), 'a', 0);
  expect(() => failures.assertMayTry(address(0), 0)).not.toThrow();
  expect(() => failures.assertMayTry(address(1), 0)).toThrow('failed logins');
});

test.each([
  ['::ffff:10.0.0.9', '10.0.0.5', '10.0.0.9'],
  ['::ffff:10.0.0.1', '10.0.0.4, 10.0.0.5', '10.0.0.5'],
  ['10.0.0.1', '10.0.0.5, 10.0.0.1', '10.0.0.5'],
  ['10.0.0.1', 'unknown', '10.0.0.1'],
  ['10.0.0.1', undefined, '10.0.0.1'],
])('behind the proxy 10.0.0.1, %s forwarding for %s is %s', (peer, header, client) => {
  expect(clientAddress(peer, header, ['10.0.0.1'])).toBe(client);
});
