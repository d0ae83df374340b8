import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { IpmiPool, POOL_IDLE_MS } from '../../drivers/ipmi/pool.ts';
import { SimulatedBmc } from '../../sim/bmc.ts';
import { bindUdp, closeUdp } from '../udp.ts';
import { IpmiClient } from './client.ts';
import { COMMANDS } from './message.ts';
import { decodePacket, PAYLOAD } from './packet.ts';
import { CIPHER_SUITES, decodeAlgorithms } from './rakp.ts';
import { openSockets } from './sockets.ts';

const [SUITE_17, SUITE_3] = CIPHER_SUITES;
const LOGIN = { username: 'admin', password: 'secret' };

function clientAt(port, overrides = {}, atEnd = onTestFinished) {
  const client = new IpmiClient({ host: '127.0.0.1', port, privilege: 'ADMINISTRATOR', ...LOGIN, ...overrides });
  atEnd(() => client.close());
  const status = async (timeoutMs = 20_000, signal?) =>
    (await client.call(COMMANDS.getChassisStatus, Buffer.alloc(0), { timeoutMs, signal }))[0];
  return Object.assign(client, { status });
}

async function startBmc(options = {}, atEnd = onTestFinished) {
  const bmc = await SimulatedBmc.start({ ...LOGIN, chassis: { on: true }, ...options });
  atEnd(() => bmc.close());
  return bmc;
}

async function loggedIn(atEnd) {
  const bmc = await startBmc({}, atEnd);
  const client = clientAt(bmc.port, {}, atEnd);
  await client.status();
  return { bmc, client };
}

/** Records the suites that are proposed, and lets `spoil` change the answers that follow a proposal of 17. */
function watchSuites(bmc, spoil = (answer) => answer) {
  const proposed = [];
  bmc.tamper = (answer, request) => {
    const packet = decodePacket(request);
    if (packet?.type === PAYLOAD.openRequest) proposed.push(decodeAlgorithms(packet.payload.subarray(8)).id);
    return proposed.at(-1) === 17 && packet && !packet.legacy ? spoil(answer, packet.type) : answer;
  };
  return proposed;
}

test('many calls share one session, which closing gives back', async () => {
  const bmc = await startBmc();
  const proposed = watchSuites(bmc);
  const client = clientAt(bmc.port);
  expect(await Promise.all(Array.from({ length: 100 }, () => client.status()))).toEqual(Array(100).fill(1));
  expect({ logins: bmc.server.logins, proposed }).toEqual({ logins: 1, proposed: [17] });
  await client.close();
  expect(bmc.server.sessions).toBe(0);
});

describe('cipher suites', () => {
  const wrongProof = (answer, type) =>
    type === PAYLOAD.rakp1 ? Buffer.concat([answer.subarray(0, -1), Buffer.of(~answer.at(-1))]) : answer;

  test.each([
    ['refuses it', [SUITE_3], undefined],
    ['computes it wrongly', CIPHER_SUITES, wrongProof],
    ['accepts it and then goes silent', CIPHER_SUITES, (answer, type) => (type === PAYLOAD.rakp1 ? undefined : answer)],
  ])('17 gives way to 3 with a BMC that %s, and that is remembered', async (_, suites, spoil) => {
    const bmc = await startBmc({ suites });
    const proposed = watchSuites(bmc, spoil);
    const client = clientAt(bmc.port);
    expect(await client.status(5000)).toBe(1);
    await client.close();
    expect(await client.status()).toBe(1);
    expect(proposed).toEqual([17, 3, 3]);
  });

  test('a pinned suite is the only one tried', async () => {
    const bmc = await startBmc({ suites: [SUITE_17] });
    await expect(clientAt(bmc.port, { cipherSuite: 3 }).status()).rejects.toThrow(
      'does not take cipher suite 3. Remove ipmi_cipher_suite',
    );
  });
});

test.each([
  [{ password: 'wrong' }, 'rejected the password of user "admin". Check ipmi_password.'],
  [{ username: 'nobody' }, 'has no user "nobody"'],
  [{ bmcKey: Buffer.from('key') }, 'another BMC key'],
])('a login with %j says what is wrong, whichever suite the BMC lacks', async (login, message) => {
  for (const suites of [[SUITE_17], [SUITE_3]]) {
    await expect(clientAt((await startBmc({ suites })).port, login).status()).rejects.toThrow(message);
  }
});

test('a wrong password leaves no half-open session behind', async () => {
  const bmc = await startBmc();
  await expect(clientAt(bmc.port, { password: 'wrong' }).status()).rejects.toThrow('password');
  await expect.poll(() => bmc.server.sessions).toBe(0);
});

test('a silent BMC fails every queued call by its own deadline, and delays no other BMC', async () => {
  const silent = await bindUdp('127.0.0.1', 0);
  onTestFinished(() => closeUdp(silent));
  const client = clientAt(silent.address().port);
  const stop = new AbortController();
  const patient = client.status(600_000, stop.signal).catch((error) => error);

  expect(await clientAt((await startBmc()).port).status()).toBe(1);
  await expect(client.status(200)).rejects.toThrow(
    /^The BMC at 127\.0\.0\.1:\d+ did not answer .* within 200 ms\. Check ipmi_address/,
  );
  stop.abort(new Error('called off'));
  expect((await patient).message).toBe('called off');
});

test('hundreds of BMCs share a few sockets, which close with the last session', async () => {
  const bmcs = await Promise.all(Array.from({ length: 300 }, (_, at) => startBmc({ chassis: { on: at % 3 === 0 } })));
  const before = openSockets();
  const clients = bmcs.map(({ port }) => clientAt(port));
  expect(await Promise.all(clients.map((client) => client.status()))).toEqual(
    bmcs.map((_, at) => Number(at % 3 === 0)),
  );
  expect(openSockets() - before).toBeLessThanOrEqual(2);
  await Promise.all(clients.map((client) => client.close()));
  expect(openSockets()).toBeLessThanOrEqual(before);
});

test('the pool lets go of a BMC that is no longer asked', () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const pool = new IpmiPool();
  const clientOf = (port) => pool.clientFor({ host: '127.0.0.1', port, ...LOGIN });
  const [busy, idle] = [clientOf(1), clientOf(2)];
  for (let round = 0; round < 2; round++) {
    vi.advanceTimersByTime(POOL_IDLE_MS);
    expect(clientOf(1)).toBe(busy);
  }
  expect(clientOf(2)).not.toBe(idle);
});

// These wait for a retransmission or a deadline, so they wait together.
test.concurrent('a port that nothing listens on is told from a silent BMC', async ({ expect }) => {
  const socket = await bindUdp('127.0.0.1', 0);
  const { port } = socket.address();
  await closeUdp(socket);
  const client = new IpmiClient({ host: '127.0.0.1', port, privilege: 'USER', ...LOGIN });
  await expect(client.call(COMMANDS.getDeviceId, Buffer.alloc(0), { timeoutMs: 20_000 })).rejects.toThrow(
    'is not there',
  );
});

test.concurrent('a caller that may no longer act sends nothing more, even before its signal fires', async ({
  expect,
  onTestFinished,
}) => {
  const silent = await bindUdp('127.0.0.1', 0);
  onTestFinished(() => closeUdp(silent));
  let packets = 0;
  silent.on('message', () => packets++);
  const { signal } = new AbortController();
  signal.throwIfAborted = () => {
    if (packets > 0) throw new Error('lease lost');
  };
  const client = new IpmiClient({ host: '127.0.0.1', port: silent.address().port, privilege: 'USER', ...LOGIN });
  await expect(client.call(COMMANDS.getDeviceId, Buffer.alloc(0), { timeoutMs: 20_000, signal })).rejects.toThrow(
    'lease lost',
  );
  expect(packets).toBe(1);
});

test.concurrent('a lost packet is sent again', async ({ expect, onTestFinished }) => {
  const { bmc, client } = await loggedIn(onTestFinished);
  let lost = 0;
  bmc.tamper = (answer) => (lost++ === 0 ? undefined : answer);
  expect([await client.status(), bmc.server.logins]).toEqual([1, 1]);
});

test.concurrent('a BMC that restarted gets a new login', async ({ expect, onTestFinished }) => {
  const { bmc, client } = await loggedIn(onTestFinished);
  bmc.server.forgetSessions();
  expect([await client.status(4500), bmc.server.logins]).toEqual([1, 2]);
});

test.concurrent('an answer that was altered on the way is not believed', async ({ expect, onTestFinished }) => {
  const { bmc, client } = await loggedIn(onTestFinished);
  bmc.tamper = (answer) => Buffer.from(answer.map((byte, at) => (at === 20 ? byte ^ 1 : byte)));
  await expect(client.status(500)).rejects.toThrow('did not answer');
});

test('no mangled packet throws at either end', async () => {
  const bmc = await startBmc();
  const traffic = [];
  bmc.tamper = (answer, request) => traffic.push(answer, request) && answer;
  await clientAt(bmc.port).status();
  const mangled = fc.tuple(fc.constantFrom(...traffic), fc.nat(80), fc.nat(80), fc.nat(255));
  fc.assert(
    fc.property(mangled, ([original, length, at, byte]) => {
      const bytes = Buffer.from(original.subarray(0, length + 8));
      bytes[at] = byte;
      expect(() => [decodePacket(bytes), bmc.server.answer(bytes)]).not.toThrow();
    }),
    { seed: 1, numRuns: 5000 },
  );
});
