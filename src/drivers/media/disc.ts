/** What is on a node's CD, and where its BMC finds it. */
import { join } from 'node:path';
import * as z from 'zod';
import { agentIso } from '../../artifacts/agent-iso.ts';
import { BOOT_FILES } from '../../artifacts/boot-files.ts';
import type { Source } from '../../artifacts/sources.ts';
import { sourceAt } from '../../artifacts/sources.ts';
import type { Piece } from '../../formats/iso9660.ts';
import { lengthOf } from '../../formats/iso9660.ts';
import type { BootDisc, DiscFile, Node } from '../../model/node.ts';
import { httpUrl, parse } from '../../model/parse.ts';
import { conflict } from '../../model/problem.ts';
import { newUuid } from '../../model/uuid.ts';
import { newToken, sha256 } from '../../platform/vault.ts';
import { NODE_PARAM } from '../../protocols/agent/virtual-media.ts';
import { ports } from '../../store/inventory.ts';
import { agentOrders } from '../agent-orders.ts';
import { agentBootOf } from '../boot/agent-boot.ts';
import type { Call, Kit } from '../interfaces.ts';
import { MediaDesk } from './desk.ts';

const options = z.object({
  deploy_iso: httpUrl.nullish(),
  redfish_deploy_iso: httpUrl.nullish(),
  ilo_deploy_iso: httpUrl.nullish(),
  external_http_url: httpUrl.nullish(),
});

const optionsOf = ({ kit, node }: Call): z.infer<typeof options> =>
  parse(options, kit.vault.reveal(node).driver_info, 'driver_info');

/** The operator's own ISO, under its present name or an older one. */
export function ownIso(call: Call): string | undefined {
  const { deploy_iso, redfish_deploy_iso, ilo_deploy_iso } = optionsOf(call);
  return deploy_iso ?? redfish_deploy_iso ?? ilo_deploy_iso ?? undefined;
}

const baseUrl = (kit: Kit, chosen: string | undefined): string =>
  chosen?.replace(/\/+$/, '') ?? kit.shared(MediaDesk).origin;

/** The unguessable part of a disc's URL. It does not give the token away. */
export const keyOf = ({ vault }: Kit, disc: BootDisc): string => sha256(`url ${vault.open(disc.token)}`).slice(0, 32);

/** Some BMCs take only a URL that ends in `.iso` and has no query, and some cache an image by its name. */
export function urlOf(call: Call, disc: BootDisc): string {
  const { kit, node } = call;
  const base = baseUrl(kit, optionsOf(call).external_http_url ?? kit.settings.deploy.external_http_url);
  return `${base}/media/${node.uuid}/${keyOf(kit, disc)}/boot-${disc.id.slice(0, 8)}.iso`;
}

/**
 * A node that has ports is looked up by its MACs, so a CD that reaches the wrong machine erases nothing.
 * One with a single port to boot from need not try its other NICs.
 */
async function identityParams({ store }: Kit, node: Node): Promise<string[]> {
  const own = await ports.list(store.read, { node_uuid: node.uuid });
  if (own.length === 0) return [`${NODE_PARAM}=${node.uuid}`];
  const [first, second] = own.filter((port) => port.pxe_enabled);
  return first && !second ? [`BOOTIF=${first.address}`] : [];
}

async function layOut({ folder, vault }: Kit, disc: Omit<BootDisc, 'length'>): Promise<Piece<Source>[]> {
  const open = ({ url, length }: DiscFile, name: string): Source | Promise<Source> =>
    url ? { location: url, length } : sourceAt(join(folder.boot, name));
  return agentIso(folder.boot, {
    kernel: await open(disc.kernel, BOOT_FILES.kernel),
    ramdisk: await open(disc.ramdisk, BOOT_FILES.ramdisk),
    commandLine: [`ipa-agent-token=${vault.open(disc.token)}`, ...disc.params].join(' '),
    network: disc.network,
    publisher: disc.id,
  });
}

const hasNetworks = ({ network_data: { networks } }: Node): boolean => Array.isArray(networks) && networks.length > 0;

/** Fixes everything that goes on the CD, so that each read gets the same image whatever happens to the node meanwhile. */
export async function newDisc({ kit, node, signal }: Call): Promise<BootDisc> {
  const boot = agentBootOf(node, kit.settings);
  const api = baseUrl(kit, kit.settings.deploy.external_callback_url);
  const measure = async (url: string | undefined, name: string): Promise<DiscFile> => ({
    url: url ?? null,
    length: (await sourceAt(url ?? join(kit.folder.boot, name), signal)).length,
  });
  const id = newUuid();
  const disc = {
    id,
    token: kit.vault.seal(newToken()),
    params: [
      ...agentOrders(kit.settings, api, boot.inspects),
      ...['boot_method=vmedia', `ir_pub_id=${id}`],
      ...(await identityParams(kit, node)),
      ...boot.params,
    ],
    network: hasNetworks(node) ? node.network_data : {},
    kernel: await measure(boot.kernel, BOOT_FILES.kernel),
    ramdisk: await measure(boot.ramdisk, BOOT_FILES.ramdisk),
  };
  return { ...disc, length: lengthOf(await layOut(kit, disc)) };
}

/** The image. Boot files whose lengths have changed would make it a mixture of two, which boots nothing. */
export async function imageOf(kit: Kit, disc: BootDisc): Promise<Piece<Source>[]> {
  const pieces = await layOut(kit, disc);
  const holds = ({ length }: { readonly length: number }): boolean => pieces.some((piece) => piece.length === length);
  if (lengthOf(pieces) === disc.length && holds(disc.kernel) && holds(disc.ramdisk)) return pieces;
  throw conflict(
    `The files in ${kit.folder.boot} are not those that this boot began with. Give every server the same ones, and start the work again.`,
  );
}
