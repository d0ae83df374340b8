/** What is on a node's CD, and where its BMC finds it. */

import { join } from 'node:path';
import * as z from 'zod';
import { FILES_FOR } from '../../artifacts/boot-files.ts';
import { linuxIso } from '../../artifacts/linux-iso.ts';
import type { Source } from '../../artifacts/sources.ts';
import { sourceAt } from '../../artifacts/sources.ts';
import type { Piece } from '../../formats/iso9660.ts';
import { lengthOf } from '../../formats/iso9660.ts';
import type { BootDisc, DiscFile, Node } from '../../model/node.ts';
import { baseUrl, httpUrl, parse } from '../../model/parse.ts';
import { conflict } from '../../model/problem.ts';
import type { Sealed } from '../../model/secrets.ts';
import { newUuid } from '../../model/uuid.ts';
import { sha256 } from '../../platform/hash.ts';
import { newToken } from '../../platform/vault.ts';
import { NODE_PARAM } from '../../protocols/agent/virtual-media.ts';
import { ports } from '../../store/inventory.ts';
import { agentOrders } from '../agent-orders.ts';
import { agentBootOf, architectureOf, isBeingRescued } from '../boot/agent-boot.ts';
import { disklessOf, runsDiskless } from '../boot/diskless.ts';
import { dhcpParams, networkDataParams } from '../boot/dracut-network.ts';
import { installerParams } from '../boot/installer.ts';
import { reachedAt } from '../glance/resolved.ts';
import type { Call, Kit } from '../interfaces.ts';
import { MediaDesk } from './desk.ts';

const options = z.object({
  deploy_iso: httpUrl.nullish(),
  redfish_deploy_iso: httpUrl.nullish(),
  ilo_deploy_iso: httpUrl.nullish(),
  rescue_iso: httpUrl.nullish(),
  external_http_url: baseUrl.nullish(),
});

const optionsOf = ({ kit, node }: Call): z.infer<typeof options> =>
  parse(options, kit.vault.reveal(node).driver_info, 'driver_info');

/** The operator's own ISO: the instance's, or the agent's under its present name or an older one. */
export function ownIso(call: Call, forInstance = false): string | undefined {
  const { kit, node } = call;
  if (forInstance) {
    const source = disklessOf({ ...node, ...kit.vault.reveal(node) }, kit.settings);
    return 'iso' in source ? source.iso : undefined;
  }
  const { deploy_iso, redfish_deploy_iso, ilo_deploy_iso, rescue_iso } = optionsOf(call);
  if (isBeingRescued(node) && (rescue_iso ?? node.driver_info.rescue_kernel)) return rescue_iso ?? undefined;
  return deploy_iso ?? redfish_deploy_iso ?? ilo_deploy_iso ?? undefined;
}

/** Whether the CD in the drive is what the machine runs from. */
export const holdsInstance = (call: Call): boolean => call.node.instance_media && runsDiskless(call);

const orOwnListener = (kit: Kit, chosen: string | undefined): string => chosen ?? kit.shared(MediaDesk).origin;

/** The unguessable part of a disc's URL. It does not give the token away. */
export const keyOf = ({ vault }: Kit, disc: BootDisc): string => sha256(`url ${vault.open(disc.token)}`).slice(0, 32);

/** Some BMCs take only a URL that ends in `.iso` and has no query, and some cache an image by its name. */
export function urlOf(call: Call, disc: BootDisc): string {
  const { kit, node } = call;
  const base = orOwnListener(kit, optionsOf(call).external_http_url ?? kit.settings.deploy.external_http_url);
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

async function layOut(
  { folder, vault }: Kit,
  disc: Omit<BootDisc, 'length'>,
  forInstance: boolean,
): Promise<Piece<Source>[]> {
  const { architecture = 'x86_64' } = disc;
  const open = ({ url, length }: DiscFile, name: string): Source | Promise<Source> =>
    url ? { location: url, length } : sourceAt(join(folder.boot, name));
  const secret = disc.secretParams ? vault.open(disc.secretParams) : `ipa-agent-token=${vault.open(disc.token)}`;
  return linuxIso(folder.boot, {
    architecture,
    kernel: await open(disc.kernel, FILES_FOR[architecture].kernel),
    ramdisk: await open(disc.ramdisk, FILES_FOR[architecture].ramdisk),
    params: [...(forInstance ? [] : [secret]), ...disc.params],
    network: disc.network,
    publisher: disc.id,
  });
}

const hasNetworks = ({ network_data: { networks } }: Node): boolean => Array.isArray(networks) && networks.length > 0;

type Contents = {
  readonly kernel: string | undefined;
  readonly ramdisk: string | undefined;
  readonly params: readonly string[];
  readonly secretParams?: Sealed;
};

async function agentContents({ kit, node }: Call, id: string): Promise<Contents> {
  const boot = agentBootOf(node, kit.settings);
  const api = orOwnListener(kit, kit.settings.deploy.external_callback_url);
  const params = [
    ...agentOrders(kit.settings, api, boot.inspects),
    ...['boot_method=vmedia', `ir_pub_id=${id}`],
    ...(await identityParams(kit, node)),
    ...boot.params,
  ];
  return { ...boot, params };
}

async function installerContents({ kit, node }: Call): Promise<Contents> {
  const { uuid, installer } = node;
  if (!installer) throw conflict('The record of the installer has gone. Start the deploy again.');
  const origin = orOwnListener(kit, kit.settings.deploy.external_callback_url);
  const [first, second] = (await ports.list(kit.store.read, { node_uuid: uuid })).filter((port) => port.pxe_enabled);
  const network = hasNetworks(node)
    ? networkDataParams(node.network_data)
    : dhcpParams(second ? undefined : first?.address, origin);
  const secretParams = kit.vault.seal(installerParams(kit, { uuid, installer }, origin, network).join(' '));
  return { kernel: installer.kernel, ramdisk: installer.ramdisk, params: [], secretParams };
}

/** Fixes everything that goes on the CD, so that each read gets the same image whatever happens to the node meanwhile. */
export async function newDisc(call: Call, boots: 'agent' | 'installer' | 'instance'): Promise<BootDisc> {
  const { kit, node, signal } = call;
  const id = newUuid();
  const forInstance = boots === 'instance';
  const contents = boots === 'installer' ? installerContents : agentContents;
  const source = forInstance && disklessOf(node, kit.settings);
  const { kernel, ramdisk, params, secretParams }: Contents =
    source && 'kernel' in source ? source : await contents(call, id);
  const architecture = architectureOf(kit, node);
  const origin = (): string => orOwnListener(kit, kit.settings.deploy.external_callback_url);
  const measure = async (url: string | undefined, name: string): Promise<DiscFile> => ({
    url: url ?? null,
    length: (await sourceAt(url ?? join(kit.folder.boot, name), signal)).length,
  });
  const disc = {
    id,
    architecture,
    token: kit.vault.seal(newToken()),
    params,
    ...(secretParams && { secretParams }),
    network: hasNetworks(node) && boots !== 'installer' ? node.network_data : {},
    kernel: await measure(kernel && reachedAt(origin, kernel), FILES_FOR[architecture].kernel),
    ramdisk: await measure(ramdisk && reachedAt(origin, ramdisk), FILES_FOR[architecture].ramdisk),
  };
  return { ...disc, length: lengthOf(await layOut(kit, disc, forInstance)) };
}

/** The image. Boot files whose lengths have changed would make it a mixture of two, which boots nothing. */
export async function imageOf(kit: Kit, disc: BootDisc, forInstance: boolean): Promise<Piece<Source>[]> {
  const pieces = await layOut(kit, disc, forInstance);
  // An instance's CD is booted again for years, and has to outlast new loaders.
  if (forInstance) return pieces;
  const holds = ({ length }: { readonly length: number }): boolean => pieces.some((piece) => piece.length === length);
  if (lengthOf(pieces) === disc.length && holds(disc.kernel) && holds(disc.ramdisk)) return pieces;
  throw conflict(
    `The files in ${kit.folder.boot} are not those that this boot began with. Give every server the same ones, and start the work again.`,
  );
}
