/** A vendor's sheet as a site's nodes, and back. */
import type { Sheet } from '../../formats/sheet.ts';
import { formatCsv, parseSheet } from '../../formats/sheet.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { isObject } from '../../model/json.ts';
import { objectOf } from '../../model/loose-json.ts';
import { hostPort } from '../../platform/hosts.ts';
import { BMC, HEADINGS, heading, mangledIn } from '../machine-sheet.ts';
import type { Source } from './documents.ts';

const nic = (number: number): RegExp => {
  const [port, mac] = ['(nic|eth|lan|lom|port)', 'mac(address)?'];
  const first = number === 1 ? `(pxe|boot|host|nic)?${mac}(e?s)?|` : '';
  return heading(`${first}${port}${number}${mac}|${port}?${mac}${number}`);
};
const NICS = { mac1: nic(1), mac2: nic(2), mac3: nic(3), mac4: nic(4) };

const { port: switch_port, address: ip_address, ...SAME } = HEADINGS;
const COLUMNS = {
  ...SAME,
  switch_port,
  ip_address,
  ...NICS,
  bmc_address: heading(`${BMC}(ip|(ip)?address|host|url)?`),
  resource_class: heading('resourceclass'),
  conductor_group: heading('conductorgroup'),
  owner: heading('owner'),
  description: heading('description'),
  traits: heading('traits?'),
  profiles: heading('profiles?'),
  image_url: heading('image(url)?'),
  image_checksum: heading('(image)?checksum'),
};
type Cells = Sheet<keyof typeof COLUMNS>['rows'][number]['cells'];

const wordsOf = (cell = ''): string[] => cell.split(/[\s,;]+/).filter(Boolean);

/** `52 54 00 12 34 56` is one MAC, though spaces also part several. */
const macsIn = (cell = ''): string[] =>
  wordsOf(cell.replace(/\b[0-9a-f]{2}( [0-9a-f]{2}){5}\b/gi, (mac) => mac.replaceAll(' ', ':')));

function entryOf({ mac1, mac2, mac3, mac4, traits, profiles, image_url, image_checksum, ...plain }: Cells): JsonObject {
  const ports = [mac1, mac2, mac3, mac4].flatMap(macsIn);
  const name = plain.name ?? plain.serial?.toLowerCase();
  return {
    ...(plain as JsonObject),
    ...(name && { name }),
    ...(plain.bmc_mac && { bmc_mac: macsIn(plain.bmc_mac).join(' ') }),
    ...(ports.length > 0 && { ports }),
    ...(traits && { traits: wordsOf(traits) }),
    ...(profiles && { profiles: wordsOf(profiles) }),
    ...((image_url ?? image_checksum) && {
      image: { ...(image_url && { url: image_url }), ...(image_checksum && { checksum: image_checksum }) },
    }),
  };
}

/** `undefined` if it has no header that names a machine. */
export function readSheet(
  text: string,
  file: string,
  report: { fault(line: string): void; remark(line: string): void },
): Source | undefined {
  const { rows = [], ignored = [] } = parseSheet(text, file, COLUMNS) ?? {};
  if (!rows.some(({ cells }) => cells.name ?? cells.serial)) return undefined;
  if (ignored.length > 0) report.remark(`${file} has columns that mean nothing here: ${ignored.join(', ')}.`);
  const sound = rows.filter(({ line, cells }) => {
    const mangled = mangledIn(cells);
    for (const sentence of mangled) report.fault(`${file} line ${line}: ${sentence}`);
    return mangled.length === 0;
  });
  return {
    file,
    value: { nodes: sound.map(({ cells }) => entryOf(cells)) },
    lineOf: ([, at]) => sound[Number(at)]?.line ?? 1,
  };
}

function rowOf(node: JsonObject): Record<string, Json | undefined> {
  const [info, image] = [node.driver_info, node.image].map(objectOf);
  const listed = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
  const ports = [node, ...listed(node.portgroups).filter(isObject)].flatMap((holder) => listed(holder.ports));
  const protocol = info?.redfish_address ? 'redfish' : 'ipmi';
  const address = info?.[`${protocol}_address`];
  const port = protocol === 'ipmi' && info?.ipmi_port;
  return {
    ...node,
    name: node.name ?? null,
    bmc_address: port && address ? hostPort(String(address), Number(port)) : address,
    bmc_username: info?.[`${protocol}_username`],
    macs: ports.map((each) => (isObject(each) ? each.address : each)).join(' '),
    traits: listed(node.traits).join(' '),
    profiles: listed(node.profiles).join(' '),
    image_url: image?.url,
    image_checksum: image?.checksum,
  };
}

const WRITTEN = [
  'name',
  'driver',
  'serial',
  'macs',
  'bmc_address',
  'bmc_username',
  'bmc_mac',
  'bmc_switch',
  'bmc_port',
  'switch',
  'switch_port',
  'ip_address',
  'resource_class',
  'conductor_group',
  'owner',
  'traits',
  'profiles',
  'image_url',
  'image_checksum',
  'description',
];

/** Only what a sheet has columns for, of the nodes that have a name. */
export function formatSheet(nodes: readonly JsonObject[]): string {
  const rows = nodes.filter(({ name }) => name).map(rowOf);
  return formatCsv([WRITTEN, ...rows.map((row) => WRITTEN.map((column) => String(row[column] ?? '')))]);
}
