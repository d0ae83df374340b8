import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SimulatedRedfish } from '../../src/sim/redfish/bmc.ts';
import { firmwareImage } from '../../src/sim/redfish/firmware.ts';
import { PERSONALITIES, VENDORS } from '../../src/sim/redfish/personalities.ts';
import { selfSigned } from '../support/certificates.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';

async function fileServer() {
  const file = firmwareImage('bios', '2.0.0');
  const server = createServer((_, response) => response.setHeader('content-length', file.length).end(file));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test.each(VENDORS)('sushy works the simulated %s BMC over HTTPS', async (vendor) => {
  const tls = selfSigned();
  const ca = join(scratch(), 'ca.pem');
  writeFileSync(ca, tls.cert);
  // This release of sushy sends no If-Match with some of its changes.
  const bmc = await SimulatedRedfish.start({ vendor, tls, faults: { needsIfMatch: false }, outageMs: 0 });
  onTestFinished(() => bmc.close());

  const client = join(import.meta.dirname, 'support/sushy-client');
  const { username, password } = bmc.account;
  // These would override the CA that sushy is given.
  const env = { REQUESTS_CA_BUNDLE: '', CURL_CA_BUNDLE: '' };
  const seen = JSON.parse(await run([client, bmc.url, username, password, ca, await fileServer()], { env }));

  expect(seen).toEqual({
    inventory: {
      manufacturer: PERSONALITIES[vendor].manufacturer,
      threads: 64,
      gib: 128,
      macs: bmc.system.macs.map((mac) => mac.toUpperCase()),
      drives: [480e9, 480e9, 4e12, 4e12, 4e12, 4e12],
      bmc: '1.0.0',
    },
    power_and_boot: ['Off', 'Pxe', 'On', 'Disabled'],
    secure_boot: 'Enabled',
    bios: ['Disabled', 'Enabled', 'Disabled', 'Enabled'],
    raid: vendor === 'hpe' ? 'not offered' : [['RAID1', 480e9]],
    media: ['boot.iso', false],
    firmware: ['1.0.0', '2.0.0'],
    subscriptions: ['lab', 0],
    sensors: vendor === 'generic' ? 'not offered' : [22, 6000, 'Blinking'],
  });
  expect([bmc.system.host.nmis, bmc.restarts, bmc.sessions.logins]).toEqual([1, 1, 1]);
});
