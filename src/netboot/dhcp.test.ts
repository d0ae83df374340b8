import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { dhcpBench as bench, ipxe, mac, OWN, packet, rom, SERVER, wanting } from '../../test/support/dhcp.ts';
import { guidKey } from '../model/guid.ts';
import { parseIpv4 as ip } from '../model/ipv4.ts';
import { decodeDhcp, encodeDhcp, OPTION } from '../protocols/dhcp/packet.ts';
import { words } from '../protocols/numbers.ts';
import { ports } from '../store/inventory.ts';
import { answerBootRequest } from './dhcp.ts';

describe('addresses', () => {
  test("each client gets its own, never the server's, until the range runs out", async () => {
    const { lease, notes } = await bench();
    expect([await lease(1), await lease(2), await lease(1), await lease(3), await lease(4)]).toEqual([
      '192.0.2.10',
      '192.0.2.12',
      '192.0.2.10',
      '192.0.2.13',
      undefined,
    ]);
    expect(notes.at(-1)).toContain('no address is free on 192.0.2.0/24');
  });

  test('clients that ask at once are never offered the same one', async () => {
    const { ask } = await bench();
    const offers = await Promise.all(
      Array.from({ length: 60 }, (_, number) => ask('discover', number, { relayAddress: ip('198.51.100.1') })),
    );
    expect(new Set(offers.map(({ address }) => address)).size).toBe(60);
  });

  test('a lapsed or released lease goes to another client only when nothing else is free', async () => {
    const { ask, lease } = await bench();
    await lease(1);
    await ask('release', 1, { clientAddress: ip('192.0.2.10') });
    expect([await lease(2), await lease(3), await lease(4), await lease(5)]).toEqual([
      '192.0.2.12',
      '192.0.2.13',
      '192.0.2.10',
      undefined,
    ]);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3601_000 });
    onTestFinished(() => vi.useRealTimers());
    expect(await lease(5)).toBe('192.0.2.12');
  });

  test('a reservation wins over a lease, inside the range or outside, and is nobody else’s', async () => {
    const { ask, lease, reserve } = await bench();
    await lease(1);
    await expect(reserve('192.0.2.10', 2)).rejects.toThrow(`already leased to ${mac(1)}`);

    await reserve('192.0.2.200', 1);
    await reserve('192.0.2.12', 2);
    expect((await ask('request', 1, { clientAddress: ip('192.0.2.10') })).type).toBe('nak');
    expect([await lease(3), await lease(1), await lease(2)]).toEqual(['192.0.2.13', '192.0.2.200', '192.0.2.12']);
  });

  test("the router's address cannot be reserved", async () => {
    const { reserve } = await bench({ 'subnet:near.router': '192.0.2.1' });
    await expect(reserve('192.0.2.1', 2)).rejects.toThrow("the router's address");
  });

  test('a declined address is not offered again, and only its holder can decline or release it', async () => {
    const { ask, lease } = await bench();
    await lease(1);
    await ask('decline', 2, { options: wanting('192.0.2.10') });
    expect(await lease(1)).toBe('192.0.2.10');
    await ask('decline', 1, { options: wanting('192.0.2.10') });
    expect(await lease(1)).toBe('192.0.2.12');
  });

  test("a request is refused for another's address or network, and ignored if it is another server's business", async () => {
    const { ask, lease } = await bench();
    await lease(1);
    const typeFor = async (address, ...more) =>
      (await ask('request', 2, { options: [...wanting(address), ...more] }))?.type;
    expect([await typeFor('192.0.2.10'), await typeFor('203.0.113.5'), await typeFor('192.0.2.99')]).toEqual([
      'nak',
      'nak',
      undefined,
    ]);
    expect(await typeFor('192.0.2.12', [OPTION.serverId, words(ip('192.0.2.2'))])).toBeUndefined();
  });

  test('strangers can be ignored altogether', async () => {
    const { lease, enrol } = await bench({ 'dhcp.unknown_clients': false });
    await enrol({}, { address: mac(2) });
    expect([await lease(1), await lease(2)]).toEqual([undefined, '192.0.2.10']);
  });
});

test('a relayed request is answered to the relay, from its subnet, with its option last', async () => {
  const { ask, notes } = await bench();
  const circuit = [OPTION.relayAgent, Buffer.of(1, 2, 3, 4)];
  const offer = await ask('discover', 1, { relayAddress: ip('198.51.100.1'), options: [circuit] });
  expect(offer).toMatchObject({ address: '198.51.100.2', to: { address: '198.51.100.1', port: 67 } });
  expect(offer.options.get(OPTION.router)).toEqual(words(ip('198.51.100.1')));
  expect([...offer.options].at(-1)).toEqual(circuit);

  // Renewals come straight from the client.
  expect(await ask('request', 1, { clientAddress: offer.yourAddress })).toMatchObject({
    type: 'ack',
    to: { address: '198.51.100.2', port: 68 },
  });
  expect(await ask('discover', 1, { relayAddress: ip('203.0.113.1') })).toBeUndefined();
  expect(notes.at(-1)).toContain('no subnet is configured for 203.0.113.1');
});

describe('boot files', () => {
  test.each([
    ['a BIOS ROM', rom(0), 'undionly.kpxe'],
    ['UEFI firmware', rom(7), 'snponly.efi'],
    ['UEFI firmware that follows the RFC', rom(9), 'snponly.efi'],
    ['iPXE', ipxe(0x18, 1, 1, 0x13, 1, 1), `${OWN}/script.ipxe`],
    ['iPXE without HTTP', ipxe(0x18, 1, 1), 'undionly.kpxe'],
    ['arm64 firmware, with no iPXE for it', rom(11), 'shimaa64.efi'],
    ['HTTP boot', rom(16, 'HTTP'), `${OWN}/snponly.efi`],
    ['another architecture', rom(27), ''],
    ['an operating system', [], ''],
  ])('%s gets the right one', async (_, options, bootFile) => {
    const { ask, enrol } = await bench();
    await enrol({}, { address: mac(1) });
    expect(await ask('discover', 1, { options })).toMatchObject({
      bootFile,
      nextServer: bootFile ? SERVER : 0,
      to: { address: '255.255.255.255' },
    });
  });

  test.each([
    ['pxe', rom(0), 'pxelinux.0'],
    ['pxe', ipxe(0x13, 1, 1), 'pxelinux.0'],
    ['pxe', rom(7), 'shimx64.efi'],
    ['http', rom(7), 'shimx64.efi'],
    ['http', rom(16, 'HTTP'), `${OWN}/boot.iso`],
    ['http', rom(19, 'HTTP'), `${OWN}/arm64/boot.iso`],
    ['http-ipxe', rom(16, 'HTTP'), `${OWN}/snponly.efi`],
  ])('the interface %s chooses the loader, and the client the protocol (%#)', async (boot_interface, options, file) => {
    const { ask, enrol } = await bench();
    await enrol({ boot_interface }, { address: mac(1) });
    const offer = await ask('discover', 1, { options });
    expect(offer.bootFile).toBe(file);
    expect(offer.options.get(OPTION.vendorClass)?.toString()).toBe(file.startsWith('http') ? 'HTTPClient' : undefined);
  });

  test('with discovery an unknown machine gets one, though strangers are otherwise ignored', async () => {
    const { ask } = await bench({ 'auto_discovery.enabled': true, 'dhcp.unknown_clients': false });
    expect((await ask('discover', 1, { options: rom(7) })).bootFile).toBe('snponly.efi');
  });

  test('an unknown machine gets none, and nor does a port that may not boot', async () => {
    const { ask, enrol } = await bench();
    await enrol({}, { address: mac(2), pxe_enabled: false });
    for (const number of [1, 2])
      expect(await ask('discover', number, { options: rom(0) })).toMatchObject({ type: 'offer', bootFile: '' });
  });

  test('a node with no port is recognised by its system UUID, once, and only while it is being booted', async () => {
    const { ask, enrol, store } = await bench();
    const [booting, idle, twin] = [1, 2, 3].map((seed) => Buffer.from(`4c4c4544003759108052b9c04f4e373${seed}`, 'hex'));
    await enrol({ netboot: 'agent', system_guid: guidKey(booting) });
    await enrol({ system_guid: guidKey(idle) });
    for (const _ of [1, 2]) await enrol({ netboot: 'agent', system_guid: guidKey(twin) });
    const bootFileFor = async (number, guid) =>
      (await ask('discover', number, { options: [...rom(7), [OPTION.machineId, Buffer.of(0, ...guid)]] })).bootFile;
    expect([
      await bootFileFor(1, idle),
      await bootFileFor(1, twin),
      await bootFileFor(2, booting),
      await bootFileFor(3, booting),
    ]).toEqual(['', '', 'snponly.efi', '']);
    expect(await ports.list(store.read)).toMatchObject([{ address: mac(2) }]);
  });
});

describe('as a proxy', () => {
  const relayAddress = ip('203.0.113.1');
  const machineId = [OPTION.machineId, Buffer.alloc(17)];

  test('it offers a boot file and no address, and bypasses discovery only for BIOS', async () => {
    const { ask, enrol } = await bench({ 'dhcp.proxy': true });
    await enrol({}, { address: mac(1) });
    const bios = await ask('discover', 1, { relayAddress, options: [...rom(0), machineId] });
    const uefi = await ask('discover', 1, { relayAddress, options: rom(7) });
    expect([bios, uefi]).toMatchObject([
      { yourAddress: 0, bootFile: 'undionly.kpxe', to: { address: '203.0.113.1' } },
      { yourAddress: 0, bootFile: 'snponly.efi' },
    ]);
    expect([bios, uefi].map(({ options }) => options.has(OPTION.vendorOptions))).toEqual([true, false]);
    expect(String(uefi.options.get(OPTION.vendorClass))).toBe('PXEClient');
    expect([...bios.options]).toContainEqual(machineId);
  });

  test("it answers a request on its own port alone, and leaves all else to the site's server", async () => {
    const { ask, enrol, site, lease } = await bench({ 'dhcp.proxy': true });
    await enrol({}, { address: mac(1) });
    expect(await answerBootRequest(site, packet('request', 1, { options: rom(7) }))).toMatchObject({
      type: 'ack',
      bootFile: 'snponly.efi',
    });
    expect([
      await ask('request', 1, { relayAddress, options: rom(7) }),
      await ask('discover', 1, { relayAddress }),
      await ask('discover', 2, { relayAddress, options: rom(7) }),
    ]).toEqual([undefined, undefined, undefined]);
    expect(await lease(1)).toBe('192.0.2.10');
  });
});

describe('packets', () => {
  test('a long option is split and joined, and options may overflow into the file field', () => {
    const long = packet('discover', 1, { options: [[43, Buffer.alloc(600, 7)]] });
    expect(decodeDhcp(encodeDhcp(long))).toEqual(long);
    const overloaded = encodeDhcp(
      packet('discover', 1, { bootFile: '\x4d\x04iPXE\xff', options: [[OPTION.overload, Buffer.of(1)]] }),
    );
    expect(String(decodeDhcp(overloaded).options.get(OPTION.userClass))).toBe('iPXE');
  });

  test('no mangled packet throws', async () => {
    const { answer, enrol } = await bench();
    await enrol({}, { address: mac(1) });
    const original = encodeDhcp(
      packet('request', 1, {
        options: [...ipxe(0x13, 1, 1), ...wanting('192.0.2.10'), [OPTION.machineId, Buffer.alloc(17)]],
      }),
    );
    const edits = fc.array(fc.tuple(fc.oneof(fc.nat(44), fc.integer({ min: 236, max: 300 })), fc.nat(255)), {
      maxLength: 4,
    });
    const property = fc.asyncProperty(edits, fc.integer({ min: 230, max: 400 }), async (changes, length) => {
      const bytes = Buffer.from(original.subarray(0, length));
      for (const [at, byte] of changes) bytes[at] = byte;
      const request = decodeDhcp(bytes);
      const reply = request && (await answer(request));
      expect(() => reply && encodeDhcp(reply)).not.toThrow();
    });
    await fc.assert(property, { seed: 1, numRuns: 1500 });
  });
});
