/** `rackwake apply` of 10,000 nodes that are each written out, from the command's start to its end. */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { formatSheet } from '../src/client/site/sheets.ts';
import { macFromBytes } from '../src/model/mac.ts';
import { report, run, scratch, serve } from './support.ts';

const NODES = 10_000;

/** They stay in `enroll`, so nothing is sent to their BMCs. */
const nodes = Array.from({ length: NODES }, (_, at) => ({
  name: `node-${at}`,
  driver: 'ipmi',
  bmc_address: `127.1.${at >> 8}.${at & 255}`,
  ports: [macFromBytes(Buffer.of(0x52, 0x54, 0, 0, at >> 8, at))],
  resource_class: 'general',
  traits: ['CUSTOM_SSD'],
}));
const defaults = { bmc_username: 'admin', bmc_password: { from_env: 'BMC_PASSWORD' } };
process.env.BMC_PASSWORD = 'not a real one';

const FILES = {
  yaml: stringify({ nodes }),
  json: JSON.stringify({ nodes }),
  csv: formatSheet(nodes.map(({ bmc_address, ...node }) => ({ ...node, driver_info: { ipmi_address: bmc_address } }))),
};

const figures: Record<string, { first_s: number; again_s: number }> = {};
for (const [format, text] of Object.entries(FILES)) {
  const folder = scratch();
  const [file, usual] = [join(folder, `site.${format}`), join(folder, 'defaults.yaml')];
  writeFileSync(file, text);
  writeFileSync(usual, stringify({ defaults }));
  const server = await serve(folder);
  const rackwake = (...words: string[]): Promise<string> =>
    run(process.execPath, 'bin/rackwake.js', ...words, '--url', server.url);
  const timed = async (ending: RegExp): Promise<number> => {
    const began = performance.now();
    assert.match(await rackwake('apply', '-f', usual, '-f', file, '--yes'), ending);
    return (performance.now() - began) / 1000;
  };
  figures[format] = { first_s: await timed(/Made 10000 changes.\n$/), again_s: await timed(/^Nothing to do/) };
  const stored = JSON.parse(await rackwake('export', '--json')).nodes;
  assert.deepEqual(
    stored.map(({ name, ports }: (typeof nodes)[0]) => [name, ports]),
    nodes.map(({ name, ports }) => [name, ports]),
  );
  await server.stop();
}

report(
  figures,
  Object.fromEntries(
    Object.entries(figures).map(([format, { first_s }]) => [`${format}_seconds`, { measured: first_s, atMost: 10 }]),
  ),
);
