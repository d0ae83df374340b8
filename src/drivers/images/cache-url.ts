/** Where a machine finds its image in the cache. */

import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { CachedImage } from '../../model/image.ts';
import { parseIpv4 } from '../../model/ipv4.ts';
import type { Node } from '../../model/node.ts';
import { invalid } from '../../model/problem.ts';
import { hostPort } from '../../platform/hosts.ts';
import type { Call, Closable } from '../interfaces.ts';

/** This process's listeners for machines. */
export class ImageListeners implements Closable {
  readonly servers: Server[] = [];

  async close(): Promise<void> {}
}

/** The smaller, the longer the prefix that two addresses share. */
function distance(listener: string, machine: string): number {
  const [a, b] = [parseIpv4(listener), parseIpv4(machine)];
  if (a !== undefined && b !== undefined) return (a ^ b) >>> 0;
  return a === b ? 0 : 2 ** 32;
}

/** On the interface that is nearest to the node's agent, since the machine may have no route to the others. */
export function cacheOrigin({ kit, node }: Call): string {
  const { image_cache_url, external_callback_url } = kit.settings.deploy;
  const contact = node.agent?.contact?.url;
  const machine = contact ? new URL(contact).hostname : '0.0.0.0';
  const [nearest] = kit
    .shared(ImageListeners)
    .servers.flatMap((server) => (server.address() as AddressInfo | null) ?? [])
    .sort((a, b) => distance(a.address, machine) - distance(b.address, machine));
  const base =
    image_cache_url ?? (nearest ? `http://${hostPort(nearest.address, nearest.port)}` : external_callback_url);
  if (base) return base;
  throw invalid(
    "The image must come from the cache, and this conductor serves no machines itself. Set [deploy] image_cache_url to a netboot process's listener.",
  );
}

export const cacheUrlOf = (call: Call, { token }: CachedImage, name: string): string =>
  `${cacheOrigin(call)}/cache/${call.node.uuid}/${call.kit.vault.open(token)}/${name}`;

/** The URL answers only now. */
export const isWritingImage = ({ agent, deploy_step }: Node): boolean =>
  agent !== null && (deploy_step.step === 'write_image' || deploy_step.step === 'write_archive');
