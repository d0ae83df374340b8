import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from './scratch.ts';

export const VNICS = { kind: 'vnics' };

export const planOf = ({ ok }, task = VNICS) => ok('POST', '/api/networking/plan', { task });

/** Plans and applies, and returns the outcome with its plan. */
export async function carryOut(server, task = VNICS) {
  const plan = await planOf(server, task);
  return { plan, ...(await server.ok('POST', '/api/networking/apply', { task, digest: plan.digest })) };
}

export const shown = async ({ ok }) => (await ok('GET', '/api/networking/servers')).servers;

/** By server, the kinds of its mismatches. */
export const mismatches = async (server) =>
  Object.fromEntries((await shown(server)).map(({ name, mismatches }) => [name, mismatches.map(({ kind }) => kind)]));

export const kinds = (findings) => findings.map(({ subject, kind }) => `${subject}: ${kind}`).sort();

export function fileWith(name, content) {
  const path = join(scratch(), name);
  writeFileSync(
    path,
    typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content, null, 2),
  );
  return path;
}

const inZone = (number, vlan) => ({
  vlan,
  ipv4: { subnet: `10.${number}.8.0/24`, range: `10.${number}.8.10-10.${number}.8.250`, gateway: `10.${number}.8.1` },
  ipv6: {
    subnet: `fd00:${number}::/64`,
    range: `fd00:${number}::10-fd00:${number}::ffff`,
    gateway: `fd00:${number}::1`,
  },
});

/** With Manta's preset roles. */
export const twoZones = (vlan = 301) => ({
  zones: ['east1', 'east2'],
  networks: { manta: { zones: { east1: inZone(1, vlan), east2: inZone(2, vlan) } } },
});

export const macOf = (number, port = 0) =>
  `52:54:0${port}:${number
    .toString(16)
    .padStart(6, '0')
    .replace(/(..)(..)(..)/, '$1:$2:$3')}`;

/** A node with a port to boot from, and one that has the tag. */
export async function storageNode({ enrol, ok }, number, { zone = 'east1', tags = 'manta', ...fields } = {}) {
  const node = await enrol({ name: `n${number}`, properties: { availability_zone: zone }, ...fields });
  await ok('POST', '/v1/ports', { node_uuid: node.uuid, address: macOf(number) });
  const tagged = { address: macOf(number, 1), pxe_enabled: false, extra: { nic_tags: tags } };
  await ok('POST', '/v1/ports', { node_uuid: node.uuid, ...tagged });
  await ok('PUT', `/v1/nodes/${node.uuid}/traits/CUSTOM_ROLE_STORAGE`);
  return node;
}
