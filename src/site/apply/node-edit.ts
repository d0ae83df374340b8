/** From one entry to the fields that its node is to get. Pure, but for the vault. */
import { protocolOf } from '../../discovery/bmc-details.ts';
import { ownKernelParams } from '../../drivers/boot/agent-boot.ts';
import { resolveInterfaces } from '../../drivers/hardware-types.ts';
import { keysFromPipelines } from '../../model/hardware/bmc.ts';
import type { JsonObject } from '../../model/json.ts';
import { stringsIn } from '../../model/json.ts';
import type { Node } from '../../model/node.ts';
import { NODE_DEFAULTS } from '../../model/node.ts';
import type { NodeChange } from '../../model/node-rules.ts';
import { assertMayChange, HARDWARE_FIELDS } from '../../model/node-rules.ts';
import { invalid } from '../../model/problem.ts';
import { MASK, restoreSecrets } from '../../model/secrets.ts';
import type { SiteNode } from '../../model/site.ts';
import { MERGED_FIELDS, NODE_FIELDS, withKeys } from '../../model/site.ts';
import type { State } from '../../model/states.ts';
import { MAX_TRAITS } from '../../model/traits.ts';
import { splitHostPort } from '../../platform/hosts.ts';
import type { Services } from '../../provisioning/services.ts';
import { differing } from './section.ts';

export interface NodeEdit {
  /** With its secrets in the clear, as the change has them. */
  readonly before: Node | undefined;
  /** For a new node, all that was given. */
  readonly change: NodeChange;
  readonly driver: string;
  readonly driver_info: JsonObject;
  /** The keys of `driver_info` that stay as a pipeline set them, though the entry differs. */
  readonly spared: readonly string[];
}

/** In these no instance is on the disk, so the wanted image can be noted without its being taken for the running one. */
export const UNDEPLOYED: readonly State[] = [
  'enroll',
  'manageable',
  'available',
  'deploy failed',
  'clean failed',
  'inspect failed',
];

/** As for `node add`, an address with no scheme is IPMI's. Discovery looks for Redfish. */
const driverFor = ({ bmc_address }: SiteNode): string =>
  bmc_address === undefined || bmc_address.includes('://') ? 'redfish' : 'ipmi';

function bmcKeys(
  { bmc_address: address, bmc_username, bmc_password }: SiteNode,
  hardware: Pick<Node, 'driver' | 'power_interface'>,
): JsonObject {
  if (address === undefined) return {};
  const protocol = protocolOf(hardware);
  if (!protocol) throw invalid(`The hardware type ${hardware.driver} has neither Redfish nor IPMI.`);
  if (protocol === 'ipmi' && address.includes('://')) throw invalid('For IPMI, bmc_address is a host and no URL.');
  const { host, port } = protocol === 'ipmi' ? splitHostPort(address) : { host: address, port: undefined };
  const given = Object.entries({
    address: host,
    port: port && Number(port),
    username: bmc_username,
    password: bmc_password,
  });
  return Object.fromEntries(
    given.flatMap(([key, value]) => (value === undefined ? [] : [[`${protocol}_${key}`, value]])),
  );
}

/** A file goes on naming the factory's address and login after a pipeline has replaced them. Going back would lose the BMC. */
function sparedKeys(given: JsonObject, stored: JsonObject, parameters: JsonObject): string[] {
  const theirs = keysFromPipelines(stored, parameters);
  const changed = Object.keys(differing(stored, given));
  const isAnotherBmc = changed.some((key) => /_(address|port)$/.test(key) && !theirs.includes(key));
  return isAnotherBmc ? [] : changed.filter((key) => theirs.includes(key));
}

/** `parameters` are the node's own, for hardware pipelines. */
export function editOf(
  { vault, hardwareTypes }: Services,
  entry: SiteNode,
  node: Node | undefined,
  prune: boolean,
  parameters: JsonObject,
): NodeEdit {
  const before = node && { ...node, ...vault.reveal(node) };
  const base = before ?? NODE_DEFAULTS;
  const plain = Object.fromEntries(Object.entries(entry).filter(([field]) => field in NODE_FIELDS)) as NodeChange;
  const driver = entry.driver ?? node?.driver ?? driverFor(entry);
  const isRewired = !node || HARDWARE_FIELDS.some((field) => field in differing(node, plain));
  const { power_interface } = isRewired ? resolveInterfaces(hardwareTypes, driver, { ...node, ...plain }) : node;

  const bmc = bmcKeys(entry, { driver, power_interface });
  const spared = sparedKeys(bmc, base.driver_info, parameters);
  for (const key of spared) delete bmc[key];

  const { image } = entry;
  const notesImage = image && (!node || (UNDEPLOYED.includes(node.provision_state) && !node.instance_uuid));
  const given = {
    ...entry,
    driver_info: { ...entry.driver_info, ...bmc },
    instance_info: {
      ...entry.instance_info,
      ...(notesImage && { image_source: image.url, image_checksum: image.checksum ?? null }),
    },
  };
  const [driver_info = {}, instance_info = {}, properties, extra] = MERGED_FIELDS.map((field) =>
    withKeys(base[field], restoreSecrets(given[field] ?? {}, base[field])),
  );
  if (stringsIn({ driver_info, instance_info }).some((text) => text.includes(MASK)))
    throw invalid(`It has ${MASK} where a secret was, and none is stored. Give the secret, or from_env or from_file.`);
  ownKernelParams({ driver_info, instance_info });
  const traits = entry.traits && [...new Set([...(prune ? [] : base.traits), ...entry.traits])].sort();
  if (traits && traits.length > MAX_TRAITS) throw invalid(`A node can have at most ${MAX_TRAITS} traits.`);

  const change = differing(base, { ...plain, driver, driver_info, instance_info, properties, extra, traits });
  if (node && Object.keys(change).length > 0) assertMayChange(node, change);
  return { before, change, driver, driver_info, spared: spared.filter((key) => !(key in (entry.driver_info ?? {}))) };
}

/** Which keys of a merged field differ, so that a plan names a changed password without showing it. */
export function changedNames({ before, change }: NodeEdit): string[] {
  return Object.keys(change).flatMap((field) => {
    const lost = field === 'traits' ? (before?.traits.filter((each) => !change.traits?.includes(each)) ?? []) : [];
    if (lost.length > 0) return `traits (removing ${lost.join(', ')})`;
    const merged = MERGED_FIELDS.find((each) => each === field);
    if (!merged || !before) return field;
    const [was, now = {}] = [before[merged], change[merged]];
    return Object.keys({ ...differing(was, now), ...differing(now, was) }).map((key) => `${field}.${key}`);
  });
}
