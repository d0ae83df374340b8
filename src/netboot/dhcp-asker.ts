/** Who sent a DHCP message, of either family, and which boot file it is to have. */
import { BOOT_FILES, bootPath, FILES_FOR, hasBootFile, PXELINUX } from '../artifacts/boot-files.ts';
import { reasonToWait } from '../discovery/sightings.ts';
import { architectureOf } from '../drivers/boot/agent-boot.ts';
import { IMPLEMENTATIONS } from '../drivers/implementations.ts';
import type { LoaderKind } from '../drivers/interfaces.ts';
import type { Architecture } from '../model/architecture.ts';
import type { BootStage } from '../model/explanation.ts';
import type { Ip } from '../model/ip.ts';
import { formatIp } from '../model/ip.ts';
import type { Note } from '../model/journal.ts';
import { own } from '../model/json.ts';
import type { Mac } from '../model/mac.ts';
import { hasReservation } from '../networking/addresses.ts';
import type { BootClient } from '../protocols/dhcp/pxe.ts';
import { recognise } from '../provisioning/recognition.ts';
import type { Services } from '../provisioning/services.ts';
import type { OnRecord } from './dhcp-lookup.ts';
import { lookUp } from './dhcp-lookup.ts';
import { MADE } from './paths.ts';
import type { Traffic } from './traffic.ts';

interface Circumstances {
  readonly loader: LoaderKind;
  readonly mac: Mac;
  readonly origin: string;
  /** What a path with no architecture in it would stand for. */
  readonly usual: Architecture;
  hasIpxe(architecture: Architecture): boolean;
}

/** A URL, or a name on the TFTP server. The client chooses the protocol, and the node the loader. */
function bootFileFor({ kind, isBios, architecture }: BootClient, at: Circumstances): string | undefined {
  const url = (name: string): string =>
    at.origin + bootPath(at.mac, name, architecture === at.usual ? undefined : architecture);
  if (isBios && at.loader === 'native') return PXELINUX;
  // On UEFI an iPXE that is running already is a surer way to a kernel than shim and GRUB on top of it.
  if (kind === 'iPXE') return url(MADE.ipxe);
  if (isBios) return BOOT_FILES.biosLoader;
  if (!architecture) return undefined;
  const { ipxe, shim } = FILES_FOR[architecture];
  const usesIpxe = at.loader === 'ipxe' && at.hasIpxe(architecture);
  if (kind === 'HTTPClient') return url(usesIpxe ? ipxe : MADE.iso);
  return usesIpxe ? ipxe : shim;
}

/** Our end of the interface that a request came in on. */
export interface DhcpSite<A extends Ip> {
  readonly services: Pick<Services, 'store' | 'settings' | 'subnets' | 'folder'>;
  readonly traffic: Pick<Traffic, 'note' | 'stranger'>;
  readonly address: A;
  readonly httpOrigin: string;
}

/** The sender of one DHCP message, as the inventory knows it. */
export interface Asker extends OnRecord {
  note(text: string, severity?: Note['severity']): undefined;
  /** Whether it is to have an address. */
  isWelcome(): Promise<boolean>;
  /** For a client that boots: whether it must ask again, once its cable has told whose it is. */
  mustWait(): Promise<boolean>;
  /** Whether it is to have a boot file. */
  readonly mayBoot: boolean;
  bootFile(client: BootClient | undefined): string | undefined;
  /** Notes the answer that it gets. */
  gave(type: string, address: Ip | undefined, bootFile: string | undefined): void;
}

/** `what` begins each note, as in "DHCP discover". A paused node's machine is another server's to answer. */
export async function meet(
  site: DhcpSite<Ip>,
  what: string,
  mac: Mac,
  guid: Buffer | undefined,
): Promise<Asker | undefined> {
  const { store, settings, folder } = site.services;
  const { known: enrolled, reservations } = await lookUp(store.read, mac);
  const known = enrolled ?? (guid && (await recognise(store, mac, guid)));
  const discovers = settings.auto_discovery.enabled;
  const mayBoot = known ? known.port.pxe_enabled : discovers;
  const note = (text: string, severity?: Note['severity'], stage?: BootStage): undefined => {
    const message = `${what} from ${mac}: ${text}`;
    site.traffic.note(
      known?.node.uuid,
      { kind: 'dhcp', severity, message, detail: { mac, ...(stage && { stage }) } },
      known?.node.boot_prepared_at,
    );
  };
  if (known?.node.paused_at) return note('not answered, since the node is paused');
  return {
    known,
    reservations,
    note,
    mayBoot,
    async mustWait(): Promise<boolean> {
      if (!known) site.traffic.stranger(mac, guid);
      const reason = !known && (await reasonToWait(store, mac));
      if (reason) note(`not answered. ${reason}`);
      return Boolean(reason);
    },
    isWelcome: async () =>
      Boolean(known) || discovers || settings.dhcp.unknown_clients || hasReservation(store.read, mac, site.address),
    gave(type, address, bootFile): void {
      const parts = [
        type,
        address && formatIp(address),
        bootFile && `with ${bootFile}`,
        !known && '(no node has this MAC)',
      ];
      note(parts.filter(Boolean).join(' '), undefined, bootFile ? 'offer' : address ? 'address' : undefined);
    },
    bootFile(client): string | undefined {
      if (!client || !mayBoot) return undefined;
      const name = known?.node.boot_interface ?? settings.DEFAULT.default_boot_interface ?? '';
      const file = bootFileFor(client, {
        loader: own(IMPLEMENTATIONS.boot, name)?.loader ?? 'ipxe',
        mac,
        origin: site.httpOrigin,
        usual: architectureOf(site.services, known?.node),
        hasIpxe: (architecture) => architecture === 'x86_64' || hasBootFile(folder.boot, FILES_FOR[architecture].ipxe),
      });
      return file ?? note('there is no boot loader for its architecture', 'warning');
    },
  };
}
