/** What is made, or passed on, for one machine when it asks. TFTP and HTTP both serve it. */
import { join } from 'node:path';
import { linuxIso } from '../artifacts/linux-iso.ts';
import type { Source } from '../artifacts/sources.ts';
import { isUrl, sourceAt } from '../artifacts/sources.ts';
import { architectureOf } from '../drivers/boot/agent-boot.ts';
import type { Piece } from '../formats/iso9660.ts';
import { own } from '../model/json.ts';
import { messageOf } from '../model/problem.ts';
import type { Services } from '../provisioning/services.ts';
import { MADE, relayed } from './paths.ts';
import type { Caller, Payload } from './payload.ts';
import { payloadFor } from './payload.ts';
import { grubConfig } from './scripts/grub.ts';
import { ipxeScript } from './scripts/ipxe.ts';
import { pxelinuxConfig } from './scripts/pxelinux.ts';
import { fetchOf } from './stages.ts';
import type { Traffic } from './traffic.ts';

/** A script, or the parts of a larger file. */
export type Made = string | readonly Piece<Source>[];

type Maker = (services: Services, caller: Caller, payload: Payload) => Made | Promise<Made | undefined>;

/**
 * UEFI's HTTP boot takes a whole CD, which brings signed loaders along that need no network of their own.
 * Firmware that is given none goes on to its next boot entry.
 */
const iso: Maker = async ({ folder }, _, payload) => {
  if (payload.kind === 'disk') return undefined;
  if (payload.kind === 'iso') return [await sourceAt(payload.url)];
  const find = (location: string): Promise<Source> =>
    sourceAt(isUrl(location) ? location : join(folder.boot, location));
  const [kernel, ramdisk] = await Promise.all([find(payload.kernel), find(payload.ramdisk)]);
  return linuxIso(folder.boot, { ...payload, kernel, ramdisk, network: {}, publisher: 'Rackwake' });
};

const relay =
  (part: 'kernel' | 'ramdisk'): Maker =>
  async (_services, _caller, payload) =>
    payload.kind === 'linux' && isUrl(payload[part]) ? [await sourceAt(payload[part])] : undefined;

const SCRIPTS: Readonly<Record<string, Maker>> = {
  [MADE.ipxe]: (_, caller, payload) => ipxeScript(caller, payload),
  [MADE.pxelinux]: (_, { mac }, payload) => pxelinuxConfig(mac, payload),
  [MADE.grub]: (services, { mac, known, architecture }, payload) =>
    grubConfig(mac, architecture ?? architectureOf(services, known?.node), payload),
  [MADE.iso]: iso,
};

const MAKERS = { ...SCRIPTS, [relayed('kernel')]: relay('kernel'), [relayed('ramdisk')]: relay('ramdisk') };

export const isMade = (name: string): boolean => own(MAKERS, name) !== undefined;

/** `undefined` if there is no such file for this machine just now. The journal hears what it was told, or why it could not be. */
export async function makeFile(
  services: Services,
  traffic: Pick<Traffic, 'note'>,
  { kind, name }: { readonly kind: 'tftp' | 'http'; readonly name: string },
  caller: Caller,
): Promise<Made | undefined> {
  const { uuid, boot_prepared_at: boot, paused_at } = caller.known?.node ?? {};
  if (paused_at) return undefined;
  try {
    const payload = payloadFor(services, caller);
    const made = await own<Maker>(MAKERS, name)?.(services, caller, payload);
    const message = own(SCRIPTS, name) ? `Boot script for ${caller.mac}: ${payload.doing}` : `Asked for ${name}`;
    traffic.note(uuid, { kind, message, detail: fetchOf(name, true) }, boot);
    return made;
  } catch (error) {
    traffic.note(
      uuid,
      { kind, severity: 'warning', message: `Cannot serve ${name}: ${messageOf(error)}`, detail: fetchOf(name, false) },
      boot,
    );
    throw error;
  }
}
